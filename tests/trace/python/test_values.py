import pytest

from tests.support.tracing import down, read

CODE = """
def load(): return db.execute("SELECT note FROM orders")
def idle(): return 1
class Base:
    table = "other"
    def step(self): raise NotImplementedError
class Idle(Base):
    def step(self): return 1
class Busy(Base):
    table = "orders"
    def step(self): return load()
def f(key, given: Base):
    """


@pytest.mark.parametrize(
    "body",
    [
        "return {'a': idle, 'b': load}[key]()",
        "return (idle if key else load)()",
        "return (Idle() if key else Busy()).step()",
        "return given.step()",
        "db.execute(f'SELECT note FROM {given.table}')",
        "[db.execute(f'SELECT note FROM {name}') for name in (['a', 'b'] if key else ['orders'])]",
        "db.execute(({'q': 'SELECT 1 FROM a', 'r': 1} if key else {'q': 'SELECT note FROM orders'})['q'])",
    ],
)
def test_every_alternative_is_followed(body):
    assert "f" in down(read({"a.py": CODE + body}), "orders.note")


def test_an_instance_of_a_known_class_is_no_other():
    assert "f" not in down(read({"a.py": CODE + "return Idle().step()"}), "orders.note")
