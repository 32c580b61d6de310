/*
 * A sortable table that puts one page of its rows into the document, however many there are.
 *
 * A column has a `title` and the `value` of a row, by which it sorts. It may have a `cell` to show in place of the
 * value, a `hint`, and a `kind`: "number", "name" or "plain". Numbers sort downwards first, unless `ascending`.
 * A `minor` column gives way where space is short, and one whose values are all null is left out.
 */

const COLLATOR = new Intl.Collator("en", {numeric: true});

function countColumn(title, value, hint) {
  return {title, value, hint, kind: "number", cell: (row) => count(value(row))};
}

/* The bar is full at `most`. */
function shareColumn(most, verdict) {
  return {
    title: "share",
    kind: "number",
    value: (row) => row.share,
    cell: (row) => shareBar(row.share, most, verdict ?? row.verdict)
  };
}

function nameColumn(title, value, cell) {
  return {title, value, cell, kind: "name"};
}

function classesOf(column) {
  return "." + (column.kind ?? "plain") + (column.minor ? ".minor" : "");
}

class Table {
  /* With `onchoose`, a row can be chosen by a click, or by the button in its first cell. */
  constructor({name, columns, rows, pageSize = 12, onchoose = null, empty = "None"}) {
    Object.assign(this, {pageSize, onchoose, empty, sortedBy: null, descending: false, chosen: null});
    const isKnown = (column) => !column.value || !rows.length || rows.some((row) => !isAbsent(column.value(row)));
    this.columns = columns.filter(isKnown);
    this.headers = this.columns.map((column) => this.header(column));
    this.body = html("tbody");
    this.range = html("span", {"aria-live": "polite"});
    this.previous = button(".small", () => this.turnTo(this.page - 1), "Previous");
    this.next = button(".small", () => this.turnTo(this.page + 1), "Next");
    this.pager = html("div.pager", this.range, this.previous, this.next);
    const table = html("table", {"aria-label": name}, html("thead", html("tr", this.headers)), this.body);
    this.element = html("div.table", html("div.scroller", table), this.pager);
    this.setRows(rows);
  }

  header(column) {
    const title = column.value ? button(".sort", () => this.sortBy(column), column.title) : column.title;
    return html("th" + classesOf(column), {scope: "col", title: column.hint}, title);
  }

  setRows(rows) {
    this.unsorted = rows;
    this.arrange();
  }

  sortBy(column) {
    this.descending = column === this.sortedBy ? !this.descending : column.kind === "number" && !column.ascending;
    this.sortedBy = column;
    this.headers.forEach((header) => header.removeAttribute("aria-sort"));
    this.headers[this.columns.indexOf(column)].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.arrange();
  }

  /* Unknown values come last in both directions, and equal ones keep the report's order. */
  arrange() {
    const value = this.sortedBy?.value;
    const compare = (left, right) => {
      const [a, b] = [value(left), value(right)];
      if (isAbsent(a) || isAbsent(b)) return isAbsent(a) - isAbsent(b);
      return (this.descending ? -1 : 1) * (typeof a === "string" ? COLLATOR.compare(a, b) : a - b);
    };
    this.rows = value ? [...this.unsorted].sort(compare) : this.unsorted;
    this.turnTo(0);
  }

  turnTo(page) {
    const last = Math.max(Math.ceil(this.rows.length / this.pageSize) - 1, 0);
    this.page = clamp(page, 0, last);
    const first = this.page * this.pageSize;
    this.shown = this.rows.slice(first, first + this.pageSize);
    const nothing = html("tr", html("td.dim", {colspan: this.columns.length}, this.empty));
    fill(this.body, this.shown.length ? this.shown.map((row) => this.row(row)) : nothing);
    this.mark();
    this.pager.hidden = last === 0;
    fill(this.range, `${count(first + 1)} to ${count(first + this.shown.length)} of ${count(this.rows.length)}`);
    /* Not `disabled`, which would drop the keyboard's focus. */
    this.previous.setAttribute("aria-disabled", this.page === 0);
    this.next.setAttribute("aria-disabled", this.page === last);
  }

  row(row) {
    const cells = this.columns.map((column, index) => {
      const content = column.cell ? column.cell(row) : column.value(row) ?? UNKNOWN;
      const chooser = index === 0 && this.onchoose && html("button.choose", {type: "button"}, content);
      return html(
        "td" + classesOf(column), column.kind === "name" ? html("div", chooser || content) : chooser || content);
    });
    if (!this.onchoose) return html("tr", cells);
    const onkeydown = (event) => this.step(row, arrowStep(event)?.[1]);
    return html("tr.choosable", {onclick: () => this.onchoose(row), onkeydown}, cells);
  }

  step(from, distance) {
    const row = distance && this.rows[this.rows.indexOf(from) + distance];
    if (!row) return;
    this.onchoose(row);
    this.body.children[this.shown.indexOf(row)].querySelector(".choose").focus();
  }

  /* Marks the row, and turns to its page. */
  choose(row) {
    this.chosen = row;
    const index = this.rows.indexOf(row);
    if (index >= 0 && !this.shown.includes(row))
      this.turnTo(Math.floor(index / this.pageSize));
    else
      this.mark();
  }

  mark() {
    if (this.onchoose)
      this.shown.forEach((row, index) => this.body.children[index].setAttribute("aria-current", row === this.chosen));
  }
}

function table(options) {
  return new Table(options).element;
}
