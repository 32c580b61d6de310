/* The table of lines, worst first, and under it the chosen line in full. */

const LINES_WORTH_A_SEARCH = 6;

function lowerBound(share) {
  return `>${(100 * share).toFixed(1)}%`;
}

function lineColumns(report) {
  const most = largest(report.lines, (line) => line.share);
  const transfers = (line) => (isAbsent(line.transfers_false) ? null : line.transfers_false + line.transfers_true);
  return [
    {title: "#", kind: "number", ascending: true, value: (line) => line.id},
    {
      ...shareColumn(most),
      hint: `Of ${shareOf(report)}`,
      cell: (line) => shareBar(line.share, most, line.verdict, line.share_is_lower_bound ? lowerBound : percent)
    },
    {title: "sharing", value: (line) => line.verdict, cell: (line) => verdictBadge(line.verdict)},
    nameColumn("where", (line) => line.title),
    {...nameColumn("type", lineType), minor: true},
    countColumn("threads", (line) => line.threads),
    countColumn("transfers", transfers),
    countColumn("HITMs", (line) => line.hitm),
    countColumn("remote", (line) => line.memory?.remote_hitm || null, "HITMs from another node"),
    {
      title: "bytes in use",
      kind: "thumb",
      minor: true,
      hint: "Tall marks are written, and low ones only read",
      cell: (line) => lineThumbnail(report, line)
    },
  ];
}

function mentions(line, text) {
  const has = (name) => name?.toLowerCase().includes(text);
  return has(line.title) || has(line.address) ||
    line.accesses.some((access) => has(access.field) || has(access.type) || has(access.function) ||
        has(access.thread) || has(access.file)) ||
    (line.callers ?? []).some(({caller}) => has(caller.function));
}

class Findings {
  constructor(report, pageSize = 8) {
    Object.assign(this, {report, wanted: () => true});
    this.table = new Table({
      name: "Lines",
      columns: lineColumns(report),
      rows: report.lines,
      pageSize,
      empty: "No line matches.",
      onchoose: (line) => this.choose(line),
    });
    this.search = html("input", {
      type: "search",
      placeholder: "Find a field, type, thread or function",
      "aria-label": "Find lines",
      oninput: () => this.update(),
    });
    const verdicts = Object.keys(VERDICTS).filter((verdict) => report.lines.some((line) => line.verdict === verdict));
    this.verdict = html("select", {"aria-label": "Verdict", onchange: () => this.update()},
      html("option", {value: ""}, "every verdict"),
      verdicts.map((verdict) => html("option", {value: verdict}, VERDICTS[verdict].name)));
    this.narrowed = html("span");
    this.detail = html("div.detail");
    const tools =
      html("div.tools", report.lines.length >= LINES_WORTH_A_SEARCH && [this.search, this.verdict], this.narrowed);
    this.element =
      html("div.findings", report.lines.length > 0 && [tools, html("div.card.flush", this.table.element)], this.detail);
    this.choose(report.lines.find((line) => line.verdict !== "unconfirmed") ?? report.lines[0]);
  }

  /* With no line, `absence` is said in its place. */
  choose(line, absence) {
    this.table.choose(line);
    fill(this.detail, line ? lineCard(this.report, line) : absence && html("p.card.absence", absence));
  }

  update() {
    const text = this.search.value.trim().toLowerCase();
    const verdict = this.verdict.value;
    const lines = this.report.lines.filter(
      (line) => this.wanted(line) && (!verdict || line.verdict === verdict) && (!text || mentions(line, text)));
    this.table.setRows(lines);
    if (!lines.includes(this.table.chosen)) this.choose(this.table.rows[0]);
  }

  /* Lists only some lines. Each still shows all of its threads, so its verdict still reads true. */
  narrow(wanted, phrase) {
    this.wanted = wanted;
    this.search.value = this.verdict.value = "";
    const undo = phrase && narrowing(phrase, () => this.narrow(() => true, null));
    fill(this.narrowed, undo);
    this.update();
    if (undo)
      undo.focus({preventScroll: true});
    else
      this.element.querySelector(".choose")?.focus({preventScroll: true});
    this.element.scrollIntoView();
  }

  /* An access that stands for many threads may be any thread's. */
  narrowToThreads(threads, phrase) {
    const uses = (line, thread) =>
      line.accesses.some((access) => access.threads > 1 || (access.tid === thread.tid && access.pid === thread.pid));
    this.narrow((line) => threads.every((thread) => uses(line, thread)), `the lines of ${phrase}`);
  }
}
