/* Where a line's memory came from, and who called its code. */

const CAUSES = {
  inside_object: "inside one object",
  unaligned_base: "unaligned base",
  neighbouring_allocations: "neighbouring allocations",
};

/* Each allocation as bytes from the line's start, in as many rows as it takes: some lived at different times. */
function allocationRows(line) {
  const rows = [];
  for (const allocation of line.allocations ?? []) {
    const span = {offset: Number(BigInt(allocation.address) - BigInt(line.address)), size: allocation.size, allocation};
    const row = rows.find((spans) => endOf(spans.at(-1)) <= span.offset);
    if (row)
      row.push(span);
    else
      rows.push([span]);
  }
  return rows;
}

function allocationTable(line) {
  const callers = (allocation) => allocation.callers.map((caller) => html("div", codeOf(caller)));
  return table({
    name: "Allocations",
    rows: line.allocations,
    pageSize: 6,
    columns: [
      nameColumn("allocation", (allocation) => allocation.name),
      countColumn("bytes", (allocation) => allocation.size),
      {
        title: "begins",
        hint: "Its address's distance from the start of a line",
        value: (allocation) => "line+" + allocation.line_offset
      },
      nameColumn("allocated at", (allocation) => allocation.site?.function,
        (allocation) => allocation.site && codeOf(allocation.site)),
      {...nameColumn("through", (allocation) => allocation.wrapper), minor: true},
      nameColumn("called from", (allocation) => allocation.callers[0]?.function, callers),
    ],
  });
}

function callerTable(line) {
  return table({
    name: "Callers",
    rows: line.callers,
    pageSize: 6,
    columns: [
      nameColumn("code", (call) => call.function),
      shareColumn(line.share, line.verdict),
      nameColumn("called from", (call) => call.caller.function, (call) => codeOf(call.caller)),
    ],
  });
}
