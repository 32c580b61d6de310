/* Reads the document that the page holds, and draws it. */

/* The reverse of packing.c. */
function unpack({ shapes, strings, root }) {
  const value = (packed) => {
    if (typeof packed === "string") return strings[packed];
    if (!Array.isArray(packed)) return packed;
    const keys = shapes[packed[0] - 1];
    if (!keys) return packed.slice(1).map(value);
    const object = {};
    for (let i = 0; i < keys.length; i++) object[keys[i]] = value(packed[i + 1]);
    return object;
  };
  return value(root);
}

function themeButton() {
  const { dataset } = document.documentElement;
  const isDark = () => (dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  return button(".small.theme", () => (dataset.theme = isDark() ? "light" : "dark"), "Light / dark");
}

function start() {
  const pages = { report: reportPage, diff: diffPage, whatif: whatifPage, compare: comparePage };
  const { verb } = document.body.dataset;
  const main = html("main." + verb, pages[verb](unpack(JSON.parse(document.getElementById("data").textContent))));
  const links = [...main.querySelectorAll("section[id]")].map((part) =>
    html("a", { href: "#" + part.id }, part.getAttribute("aria-label")));
  const top = html("div.top", html("span.brand", "hitmap ", html("span.dim", verb)), html("nav", links), themeButton());
  document.title = `hitmap ${verb}: ${main.querySelector("h1").textContent}`;
  fill(document.body, verdictPatterns(), top, main);
}

start();
