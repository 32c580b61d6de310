/* One line in full: its picture, what to do about it, and the accesses behind that. */

function lineType(line) {
  return line.objects.length === 1 ? line.accesses[0]?.type ?? null : null;
}

function fieldOf(access) {
  const last = access.last_field && [" to ", access.last_field];
  const base = access.named_by === "mapping" && access.base_register &&
    html("span.dim", {title: "From the instruction's base register"},
      ` (${access.base_register}${access.displacement < 0 ? "" : "+"}${access.displacement})`);
  return [
    access.field, last, base,
    access.named_by === "guess" && html("span.dim", {title: "Past the array's known end"}, " (?)")
  ];
}

/* Hardware samples say these of a line, or of the whole recording. */
function memoryFacts(memory) {
  if (!memory) return [];
  const some = (number) => (number ? count(Math.round(number)) : null);
  return [
    ["sampled loads", count(memory.loads)],
    ["sampled stores", count(memory.stores)],
    ["local HITMs", count(memory.local_hitm)],
    ["remote HITMs", count(memory.remote_hitm)],
    ["local peer hits", some(memory.local_peer)],
    ["remote peer hits", some(memory.remote_peer)],
    ["locked", some(memory.locked)],
    ["stores that missed L1", some(memory.store_l1_misses)],
    ["cycles for a load", some(memory.load_cycles)],
    ["for a local HITM", some(memory.local_hitm_cycles)],
    ["for a remote HITM", some(memory.remote_hitm_cycles)],
    ["nodes", some(memory.nodes?.length)],
  ];
}

function countFacts(pairs) {
  return pairs.map(([name, number]) => [name, isAbsent(number) ? null : count(number)]);
}

function lineFacts(report, line) {
  return facts([
    [`of ${shareOf(report)}${line.share_is_lower_bound ? ", at least" : ""}`, percent(line.share)],
    ["of it at a later fence", line.deferred_share > 0 && percent(line.deferred_share)],
    ...countFacts([
      ["threads", line.threads],
      [report.model ? "cores" : "CPUs", line.cpus],
      ["samples", line.samples],
      ["times watched", line.windows],
      ["times seen bouncing", line.bounced_windows],
      ["HITMs", line.memory ? null : line.hitm],
      ["false transfers", line.transfers_false],
      ["true transfers", line.transfers_true],
    ]),
    ...memoryFacts(line.memory),
    ...coherenceFacts(line.coherence),
  ]);
}

function pairTable(line) {
  return table({
    name: "Pairs of fields",
    rows: line.pairs,
    pageSize: 5,
    columns: [
      {title: "pair", value: (pair) => pair.verdict, cell: (pair) => verdictBadge(pair.verdict)},
      {
        title: "part",
        kind: "number",
        hint: "Of the line's cost",
        value: (pair) => pair.weight,
        cell: (pair) => percent(pair.weight)
      },
      nameColumn("one thread writes", (pair) => pair.field),
      nameColumn("while another", (pair) => pair.other_field,
        (pair) => [html("span.dim", pair.other_access + "s "), pair.other_field]),
    ],
  });
}

/* The listed accesses, with one of the line's rows in place of those that it adds up, if all of them are listed. */
function withRows(line, listed) {
  const rest = new Set(listed);
  const rows = line.rows.filter((row) => row.accesses.every((index) => rest.has(line.accesses[index])));
  for (const index of rows.flatMap((row) => row.accesses)) rest.delete(line.accesses[index]);
  return [...rows.map((row) => ({...line.accesses[row.accesses[0]], ...row})), ...rest];
}

function accessTable(report, line) {
  const ownName = threadNamer(line.accesses, (access) => access.thread);
  const nameOf = (access) => (access.threads > 1 ? plural(access.threads, "thread") : ownName(access));
  const ids = (access) => (access.threads > 1 ? null : `pid ${access.pid}, tid ${access.tid}`);
  const unit =
    `In ${report.count_unit}` + (report.count_unit === "traps" ? ", which stop at a budget, so this is no rate" : "");
  return new Table({
    name: "Accesses",
    rows: line.accesses,
    pageSize: 8,
    empty: "No access was seen there.",
    columns: [
      {
        title: "offset",
        kind: "number",
        ascending: true,
        value: (access) => access.offset,
        cell: (access) => (access.exact ? "" : "~") + access.offset
      },
      {...countColumn("size", (access) => access.size), minor: true},
      nameColumn("field", (access) => access.field, fieldOf),
      {title: "thread", value: nameOf, cell: (access) => html("span", {title: ids(access)}, nameOf(access))},
      {title: "access", value: accessKind},
      shareColumn(line.share, line.verdict),
      countColumn("transfers", (access) => access.transfers),
      {...countColumn("HITMs", (access) => access.hitm), minor: Boolean(report.model)},
      {...countColumn("reads", (access) => access.reads, unit), minor: true},
      {...countColumn("writes", (access) => access.writes, unit), minor: true},
      nameColumn("code", (access) => access.function, codeOf),
    ],
  });
}

function adviceList(line) {
  const item = (advice) => {
    const [, finding, cure] = /^(.*?)(?:(?:^| )Try:( .*))?$/s.exec(advice);
    return [finding && html("li", finding), cure && html("li.try", html("b", "Try:"), cure)];
  };
  return line.advice.length > 0 && html("ul.advice", line.advice.map(item));
}

/* Says how a table has been narrowed, and undoes it. */
function narrowing(phrase, widen) {
  return button(".small.narrowing", widen, {"aria-label": `Only ${phrase}. Show all.`}, `Only ${phrase} ✕`);
}

function part(title, ...content) {
  return html("div.part", html("h4", title), content);
}

/* The line's accesses, dearest first. Its `narrow` lists only some. */
function accessPart(report, line) {
  const accesses = accessTable(report, line);
  const narrowed = html("span");
  const crowded = Boolean(line.rows);
  let listed;
  const list = () => {
    const rows = crowded && !apart.checked ? withRows(line, listed) : [...listed];
    accesses.setRows(rows.sort((a, b) => b.share - a.share));
  };
  const apart = html("input", {type: "checkbox", onchange: list});
  const narrow = (chosen, phrase) => {
    listed = chosen;
    list();
    fill(narrowed, phrase && narrowing(phrase, () => {
      narrow(line.accesses, null);
      accesses.element.querySelector(".sort").focus();
    }));
  };
  narrow(line.accesses, null);
  const title = ["Accesses", crowded && html("label", apart, " a row for each thread"), narrowed];
  return Object.assign(part(title, accesses.element), {narrow});
}

function lineCard(report, line) {
  const accesses = accessPart(report, line);
  return html("article.card.line.v-" + line.verdict, {"aria-label": `Line ${line.id}`},
    html("header", html("h3", html("span.dim", `#${line.id} `), html("code", line.title)),
      verdictBadge(line.verdict, VERDICTS[line.verdict].name),
      line.cause && html("span.badge.cause", CAUSES[line.cause] ?? line.cause),
      html("span.where", `${line.address} in ${line.shared_mapping ? "shared" : "private"} mapping ${line.mapping}`)),
    adviceList(line), new LinePicture(report, line, accesses.narrow).element, lineFacts(report, line),
    line.allocations?.some(({kind}) => kind === "heap") && part("Allocations", allocationTable(line)), accesses,
    line.callers?.length > 0 && part("Callers", callerTable(line)),
    html("div.beside", line.pairs.length > 0 && part("Pairs of fields", pairTable(line)),
      line.timeline && sum(line.timeline) > 0 && part("Over time", timelineFigure(report, [report], line))));
}
