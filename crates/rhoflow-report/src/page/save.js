// Gives each figure a button that saves it as SVG, and one that saves its numbers.
for (const figure of document.querySelectorAll("figure")) {
  const svg = () => {
    const copy = figure.querySelector("svg").cloneNode(true);
    copy.querySelector(".cursor")?.remove();
    const style = document.createElementNS(copy.namespaceURI, "style");
    const fonts = [...document.styleSheets[0].cssRules].filter((rule) => rule instanceof CSSFontFaceRule);
    style.textContent = fonts.map((rule) => rule.cssText).join("\n");
    copy.prepend(style);
    return new XMLSerializer().serializeToString(copy);
  };
  // An apostrophe keeps a spreadsheet from reading a name as a formula.
  const cell = (text) => `"${text.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
  const csv = () => {
    const rows = JSON.parse(figure.dataset.numbers).flatMap((panel) =>
      panel.series.flatMap(({ name, x, y }) => {
        const names = [panel.title, panel.x, panel.y, name].map(cell);
        return x.map((value, index) => [...names, value, y[index]].join());
      }),
    );
    return ["panel,x_axis,y_axis,series,x,y", ...rows, ""].join("\n");
  };
  for (const [extension, type, contents] of [["svg", "image/svg+xml", svg], ["csv", "text/csv", csv]]) {
    const button = Object.assign(document.createElement("button"), { textContent: extension.toUpperCase() });
    button.title = `Save as ${figure.id}.${extension}`;
    button.addEventListener("click", () => {
      const href = URL.createObjectURL(new Blob([contents()], { type }));
      Object.assign(document.createElement("a"), { href, download: `${figure.id}.${extension}` }).click();
    });
    figure.querySelector("figcaption").append(" ", button);
  }
}
