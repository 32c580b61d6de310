/* `hitmap diff`: what became of each field, then the two reports side by side. */

const CHANGE_GLYPHS = {
  gone: "▼",
  fell: "▼",
  new: "▲",
  rose: "▲"
};
const SIDES = ["before", "after"];
const RATE_UNITS = {
  cpu_time: "shares of each recording's CPU time",
  hitm_per_load: "HITMs in 1,000 sampled loads",
  transfers_per_access: "transfers in 1,000 accesses",
};

function perThousand(rate) {
  return rate > 0 ? (1000 * rate).toFixed(rate < 0.001 ? 3 : 1) : UNKNOWN;
}

function changeBadge(change) {
  const glyph = CHANGE_GLYPHS[change];
  const style = {"▼": "better", "▲": "worse"}[glyph] ?? "unclear";
  return html("span.badge.o-" + style, glyph && html("span", {"aria-hidden": "true"}, glyph + " "), change);
}

function diffAnswer(result) {
  const named = (heading, kind) => {
    const names = result.changes.filter(({change}) => change === kind).map(({name}) => name);
    return names.length ? `${heading}: ${listOf(names)}` : [];
  };
  const moved = result.moved_to.length > 0;
  const judgedAnew = result.changes.filter((change) => change.verdict_changed).map(({name,
    before,
    after}) => `${name} (${before.verdict} to ${after.verdict})`);
  const sentences = [
    named("Gone", "gone"),
    named("Fell", "fell"),
    named(moved ? "Moved to (new)" : "New", "new"),
    named(moved ? "Moved to (rose)" : "Rose", "rose"),
    judgedAnew.length ? `Verdict changed: ${listOf(judgedAnew)}` : [],
  ].flat();
  if (sentences.length) return sentences;
  return [result.changes.length ? "No clear change in contention" : "No contention found in either recording"];
}

function remarkOn({change, doubt, name, before}) {
  if (doubt) return doubt;
  if (before && before.name !== name) return `was ${before.name}`;
  return change === "relative" ? "others' changes explain it" : null;
}

/* `draw` gets "before" or "after". */
function sideBySide(draw, titles = SIDES) {
  const drawn = SIDES.map(draw);
  return drawn.some(Boolean) &&
    html("div.sides",
      drawn.map((content, index) => html("div.side", {"data-side": SIDES[index]},
                  html("h3.side-title", capitalised(titles[index])), content || html("p.card.absence", "None"))));
}

/* The sections that set two reports side by side, and each one's Findings. */
function bothReports(result, titles) {
  const findings = Object.fromEntries(SIDES.map((side) => [side, new Findings(result[side], 5)]));
  const parts = REPORT_PARTS.map(({id, title, about, draw}) => {
    const content = sideBySide((side) => draw(result[side], [result.before, result.after], findings[side]), titles);
    return content && section(id, title, about, content);
  });
  const lines = sideBySide((side) => result[side].lines.length > 0 && findings[side].element, titles);
  return {
    findings,
    summaries: sideBySide((side) => html("div.card.summary", reportHeading(result[side], "h4")), titles),
    sections: [lines && section("findings", "Lines", null, lines), parts],
  };
}

function absenceOf(name) {
  return ["No contended or suspect line holds ", html("code", name), "."];
}

function changeTable(result, findings) {
  const most = largest(result.changes, ({before, after}) => Math.max(before?.rate ?? 0, after?.rate ?? 0));
  const spell = result.rate_unit === "cpu_time" ? percent : perThousand;
  const columnsOf = (side) => [{
    title: side,
    kind: "number",
    value: (change) => change[side]?.rate ?? 0,
    cell: (change) => shareBar(change[side]?.rate, most, change[side]?.verdict, spell)
  },
    {
      title: "sharing",
      value: (change) => change[side]?.verdict ?? "",
      cell: (change) => change[side] && verdictBadge(change[side].verdict)
    },
  ];
  const choose = (change) => {
    changes.choose(change);
    for (const side of SIDES)
      findings[side].choose(
        result[side].lines.find((line) => line.id === change[side]?.lines[0]), absenceOf(change.name));
  };
  const changes = new Table({
    name: "Changes",
    rows: result.changes,
    pageSize: 8,
    onchoose: choose,
    columns: [
      {title: "change", value: ({change}) => change, cell: ({change}) => changeBadge(change)},
      nameColumn("field", (change) => change.name),
      ...SIDES.flatMap(columnsOf),
      {title: "note", value: remarkOn, cell: (change) => html("span.dim", remarkOn(change))},
    ],
  });
  choose(result.changes[0]);
  return html("div.card.flush", changes.element);
}

function diffPage(result) {
  const {findings, summaries, sections} = bothReports(result);
  const [answer, ...more] = diffAnswer(result);
  const parallels = [result.parallel_before, result.parallel_after];
  const [before, after] = parallels.map((part) => Math.round(100 * part));
  const parallel =
    !parallels.some(isAbsent) && `Threads ran in parallel for ${before}% of their time before, and ${after}% after. `;
  return [
    html("header.answer", html("h1", answer), more.map((sentence) => html("p.more", sentence)), summaries),
    result.changes.length > 0 &&
      section("changes", "Changes",
        [
          "Choose a field to see its worst line on each side. ", `Figures are ${RATE_UNITS[result.rate_unit]}. `,
          parallel, "To learn which is faster, use hitmap compare."
        ],
        changeTable(result, findings)),
    sections,
  ];
}
