/* Contention over time: a bar for each step, stacked by verdict, in front of all the cost in that step. */

/* A bar's height is its cost for each unit of time, since the last step may be longer than the others. */
const COST_UNITS = {
  nanoseconds: { axis: () => "CPUs busy", per: () => 1e-9, spell: (cost) => (cost / 1e6).toFixed(1) + " ms" },
  hitm: { axis: (step) => `sampled HITMs in ${step}`, per: (step) => step, spell: count },
  transfers: { axis: (step) => `transfers in ${step}`, per: (step) => step, spell: count },
};

function timeIn(unit, time) {
  return unit === "seconds" ? rounded(time) + " s" : `${abbreviated(time)} ${unit}`;
}

function stepSpan(timeline, index) {
  const from = timeline.start + index * timeline.step;
  return [from, index === timeline.total.length - 1 ? timeline.end : from + timeline.step];
}

function describeStep(report, layers, index) {
  const { timeline } = report;
  const { spell } = COST_UNITS[timeline.cost_unit];
  const [from, to] = stepSpan(timeline, index);
  const parts = layers.map((layer) => `${layer.name} ${spell(layer.costs[index])}`);
  return [html("b", `${timeIn(timeline.unit, from)} to ${timeIn(timeline.unit, to)}`), ": ",
    [...parts, `all ${shareOf(report)} ${spell(timeline.total[index])}`].join("; ")];
}

function drawTimeline(report, layers, area, caption) {
  const { timeline } = report;
  const unit = COST_UNITS[timeline.cost_unit];
  const steps = timeline.total.map((_, index) => stepSpan(timeline, index));
  const rate = (cost, index) => (cost * unit.per(timeline.step)) / (steps[index][1] - steps[index][0]);
  const highest = largest(timeline.total.map(rate)) * 1.04 || 1;
  const x = scale(timeline.start, timeline.end, area.left, area.right);
  const y = scale(0, highest, area.bottom, area.top);
  const boxOf = (index, low = 0, high = highest) => {
    const width = x(steps[index][1]) - x(steps[index][0]);
    return { x: x(steps[index][0]), width: width > 4 ? width - 1 : width, y: y(high), height: y(low) - y(high) };
  };

  const bars = steps.map((_, index) => {
    let low = 0;
    const stacked = layers.filter((layer) => layer.costs[index]).map((layer) =>
      svg("rect.layer.v-" + layer.verdict, boxOf(index, low, (low += rate(layer.costs[index], index)))));
    return [svg("rect.whole", boxOf(index, 0, rate(timeline.total[index], index))), stacked];
  });
  const times = roundTicks(timeline.start, timeline.end, clamp(area.width / 110, 2, 10));
  const spell = (time) => (timeline.unit === "seconds" ? timeIn(timeline.unit, time) : abbreviated(time));
  const stepAt = (position) => steps.filter(([from]) => x(from) <= position).length - 1;
  return chart({
    ...area, label: "Contention over time", columns: steps.length, boxOf: (index) => boxOf(index),
    cellAt: (position) => [stepAt(position), 0], onpoint: (index) => caption.show(describeStep(report, layers, index)),
  },
  valueAxis(area, y, roundTicks(0, highest, area.height / 50), unit.axis(timeIn(timeline.unit, timeline.step))),
  bars, times.map((time) => bottomLabel(area, x(time), spell(time))));
}

/* Of one line, if it is given, and else of all. */
function timelineFigure(report, line) {
  const layers = line
    ? [{ verdict: line.verdict, name: "this line", costs: line.timeline }]
    : Object.entries(VERDICTS).map(([verdict, { name }]) => ({ verdict, name, costs: report.timeline[verdict] }))
      .filter((layer) => sum(layer.costs));
  const caption = readout("Point at a step, or use the arrow keys.");
  return html("figure.timeline",
    fitted((width) => drawTimeline(report, layers, plotArea(width, line ? 150 : 240), caption)),
    legend([...layers.map((layer) => ["layer.v-" + layer.verdict, layer.name]), ["whole", `all ${shareOf(report)}`]]),
    caption);
}

/* Verdicts differ in pattern as well as in colour. Every chart refers to these. */
function verdictPatterns() {
  const pattern = (verdict, angle) =>
    svg("pattern.v-" + verdict,
      { id: "stripes-" + verdict, width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: `rotate(${angle})` },
      svg("rect.ground", { width: 6, height: 6 }), svg("rect.stripe", { width: 2, height: 6 }));
  return svg("svg.definitions", { "aria-hidden": "true" }, pattern("mixed", 45), pattern("unconfirmed", -45));
}
