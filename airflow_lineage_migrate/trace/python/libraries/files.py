"""Files that the standard library, pandas, Polars, NumPy and boto3 read and write."""

from __future__ import annotations

import re
from collections.abc import Iterable

from airflow_lineage_migrate.repo.markers import HOLE
from airflow_lineage_migrate.trace.graph import Node
from airflow_lineage_migrate.trace.python.library import Library
from airflow_lineage_migrate.trace.python.values import UNKNOWN, Call, Val, concatenated, text_of

_FORMATS = "csv|parquet|json|ndjson|excel|feather|orc|pickle|table|hdf|fwf|xml|html|avro|ipc|delta|stata|file"
_READER = re.compile(rf"(read|scan)_({_FORMATS})|ExcelFile|load_workbook|loadtxt|genfromtxt|ParquetFile|load")
_WRITER = re.compile(rf"(to|write|sink)_({_FORMATS})|savefig|savetxt|savez|save|dump|ExcelWriter|write_to_dataset")
_PATH_KEYWORDS = (
    *("path", "filepath_or_buffer", "path_or_buf", "excel_writer", "io", "source", "file", "fname", "filename"),
    *("where", "root_path"),
)
_ALSO_FOR_OTHER_THINGS = ("load", "save", "dump")
_LOOKS_LIKE_PATH = re.compile(r"[^\n<>{]*(/[^\n]*|\.[A-Za-z]\w{0,7})")


class Files(Library):
    def call(self, call: Call) -> Val | None:
        name = call.name
        if name == "open":
            return self._open(call)
        if name in ("read_text", "read_bytes") and call.receiver.texts:
            return self._content(call, call.receiver)
        if name in ("write_text", "write_bytes") and call.receiver.texts:
            return self.write(call, call.receiver, call.args)
        if name == "read" and call.receiver.text.lower().endswith(".sql"):
            return call.receiver
        if call.callee.path[:1] == ("shutil",) and name.startswith(("copy", "move")) and name != "copyfileobj":
            return self.write(call, call.argument(1, "dst"), [self.read(call, call.argument(0, "src"))])
        if (is_reader := bool(_READER.fullmatch(name))) or _WRITER.fullmatch(name):
            path = self._path(call)
            if path is None:
                return None
            return self.read(call, path) if is_reader else self.write(call, path, [call.receiver, *call.given])
        return self._object_store(call)

    def read(self, call: Call, path: Val) -> Val:
        return call.read(self.database.files.read(text, call.location) for text in path.all_texts() or [HOLE])

    def write(self, call: Call, path: Val, data: Iterable[Val]) -> Val:
        files = [self.database.files.written(text, call.location) for text in path.all_texts() or [HOLE]]
        port: Node = call.write(files, data)
        return Val(sinks=frozenset([port]))

    def _path(self, call: Call) -> Val | None:
        """The argument that names the file; None where the call works on an open one, or on none."""
        first = call.argument(0, *_PATH_KEYWORDS)
        for value in (first, call.argument(1)):
            if any(_LOOKS_LIKE_PATH.fullmatch(text) for text in value.all_texts()):
                return value
        has_handle = any(value.sinks for value in call.given) or bool(first.origins) or bool(first.made_by)
        is_absent = not call.args and first is UNKNOWN
        return None if has_handle or is_absent or call.name in _ALSO_FOR_OTHER_THINGS else first

    def _open(self, call: Call) -> Val | None:
        is_method = bool(call.receiver.texts)
        path = call.receiver if is_method else call.argument(0, "file", "filename")
        if not path.texts and len(call.callee.path) > 1:
            return None
        is_writing = set(call.argument(0 if is_method else 1, "mode").text) & set("wax")
        return self.write(call, path, []) if is_writing else self._content(call, path)

    def _content(self, call: Call, path: Val) -> Val:
        """The text of a SQL file goes by the file's path, until something runs it."""
        return path if path.text.lower().endswith(".sql") else self.read(call, path)

    def _object_store(self, call: Call) -> Val | None:
        def address(bucket: int | None, key: int | None) -> Val:
            parts = (call.argument(bucket, "Bucket", "bucket_name"), call.argument(key, "Key", "key"))
            return concatenated([text_of("s3://"), parts[0], text_of("/"), parts[1]])

        if call.name in ("get_object", "read_key"):
            return self.read(call, address(1, 0))
        if call.name in ("put_object", "load_string"):
            return self.write(call, address(2, 1), call.given)
        if call.name == "upload_file":
            return self.write(call, address(1, 2), [self.read(call, call.argument(0, "Filename"))])
        if call.name == "download_file":
            return self.write(call, call.argument(2, "Filename"), [self.read(call, address(0, 1))])
        return None
