// Place a graph in columns, from left to right.

const BOX = { width: 184, height: 42, gap: 12, columnGap: 50, lane: 4, margin: 12 };

// `nodes` come upstream first. A link that points back, as between two schemas that feed each other, sets no column.
function layOut(nodes, links) {
  const slots = new Map(nodes.map((node, order) => [node.id, { order, column: 0, height: BOX.height, near: [] }]));
  const forward = links.filter((one) => slots.get(one.from).order < slots.get(one.to).order);
  assignColumns(slots, forward);
  const columns = Array.from({ length: Math.max(...[...slots.values()].map((slot) => slot.column)) + 1 }, () => []);
  for (const slot of slots.values()) columns[slot.column].push(slot);
  const routes = new Map(links.map((one) => [one, route(slots.get(one.from), slots.get(one.to), columns)]));
  const height = Math.max(...columns.map(extent));
  columns.forEach((column) => stack(column, height));
  for (let pass = 0; pass < 6; pass++) {
    const side = pass % 2 ? 1 : -1;
    for (const column of side < 0 ? columns : [...columns].reverse()) untangle(column, side, height);
  }
  columns.forEach((column, index) => column.forEach((slot) => (slot.x = index * (BOX.width + BOX.columnGap))));
  return { slots, routes, height, width: columns.length * (BOX.width + BOX.columnGap) - BOX.columnGap };
}

function assignColumns(slots, links) {
  const into = groupBy(links, (one) => one.to);
  const outOf = groupBy(links, (one) => one.from);
  for (const [id, slot] of slots) {
    slot.column = Math.max(0, ...(into.get(id) ?? []).map((one) => slots.get(one.from).column + 1));
  }
  // A node with nothing upstream stands just before its first reader.
  for (const [id, leaving] of outOf) {
    if (!into.has(id)) slots.get(id).column = Math.min(...leaving.map((one) => slots.get(one.to).column)) - 1;
  }
}

// A link gets a lane in each column that it crosses, so that it never runs behind a box.
function route(from, to, columns) {
  const path = [from.column < to.column ? from : to];
  const last = path[0] === from ? to : from;
  for (let column = path[0].column + 1; column < last.column; column++) {
    const lane = { column, height: BOX.lane, near: [] };
    columns[column].push(lane);
    path.push(lane);
  }
  path.push(last);
  path.slice(1).forEach((slot, index) => {
    slot.near.push(path[index]);
    path[index].near.push(slot);
  });
  return { path, reversed: path[0] !== from };
}

const extent = (column) => column.reduce((sum, slot) => sum + slot.height + BOX.gap, -BOX.gap);

function stack(column, height) {
  let top = (height - extent(column)) / 2;
  for (const slot of column) {
    slot.y = top + slot.height / 2;
    top += slot.height + BOX.gap;
  }
}

// Order a column by the mean height of each slot's neighbours on one side.
function untangle(column, side, height) {
  for (const slot of column) {
    const near = slot.near.filter((other) => other.column === slot.column + side);
    slot.wish = near.length ? near.reduce((sum, other) => sum + other.y, 0) / near.length : slot.y;
  }
  column.sort((a, b) => a.wish - b.wish);
  stack(column, height);
}

function curve({ path }) {
  let drawn = `M${path[0].x + BOX.width},${path[0].y}`;
  path.slice(1).forEach((slot, index) => {
    const middle = slot.x - BOX.columnGap / 2;
    drawn += `C${middle},${path[index].y} ${middle},${slot.y} ${slot.x},${slot.y}`;
    if (index < path.length - 2) drawn += `h${BOX.width}`;
  });
  return drawn;
}
