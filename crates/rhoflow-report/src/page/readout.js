// Shows a figure's values at the x that the pointer is on. Left and right step through them, and up and down choose the panel.
for (const figure of document.querySelectorAll("figure")) {
  const drawing = figure.querySelector(".drawing");
  const frames = figure.querySelectorAll("svg svg");
  const panels = JSON.parse(figure.dataset.numbers)
    .map((panel, index) => {
      const series = panel.series.filter((series) => !series.cloud);
      const shown = series.flatMap((series) => series.x).filter((x) => x !== null && (x > 0 || !panel.log));
      return { ...panel, series, frame: frames[index], stops: [...new Set(shown)].sort((x, y) => x - y) };
    })
    .filter((panel) => panel.stops.length > 0);
  if (panels.length === 0) continue;

  const readout = Object.assign(document.createElement("output"), { className: "readout", hidden: true });
  const cursor = document.createElementNS(frames[0].namespaceURI, "path");
  cursor.setAttribute("class", "cursor");
  figure.append(readout);
  drawing.tabIndex = 0;
  drawing.setAttribute("aria-label", "The figure. The arrow keys read its values.");
  let [chosen, stop] = [0, 0];

  const spell = (value) => (value === null ? "not finite" : String(Number(value.toPrecision(5))));
  const pixel = ({ log, low, high, frame }, x) => (((log ? Math.log10(x) : x) - low) / (high - low)) * frame.width.baseVal.value;
  const show = () => {
    const panel = panels[chosen];
    const x = panel.stops[stop];
    const values = panel.series.filter((series) => series.x.includes(x));
    const lines = values.map((series) => `${series.name}: ${spell(series.y[series.x.indexOf(x)])}`);
    readout.textContent = [`${panel.x} = ${spell(x)}`, ...new Set(lines)].join("\n");
    readout.hidden = false;
    cursor.setAttribute("d", `M${pixel(panel, x)} 0V${panel.frame.height.baseVal.value}`);
    panel.frame.append(cursor);
    const isOnLeft = cursor.getBoundingClientRect().x < figure.getBoundingClientRect().x + figure.offsetWidth / 2;
    readout.classList.toggle("right", isOnLeft);
  };
  const hide = () => {
    readout.hidden = true;
    cursor.remove();
  };
  const point = (event) => {
    for (const [index, panel] of panels.entries()) {
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(panel.frame.parentNode.getScreenCTM().inverse());
      if (x < -4 || x > panel.frame.width.baseVal.value + 4 || y < 0 || y > panel.frame.height.baseVal.value) continue;
      const distances = panel.stops.map((value) => Math.abs(pixel(panel, value) - x));
      [chosen, stop] = [index, distances.indexOf(Math.min(...distances))];
      return show();
    }
    hide();
  };
  const press = (event) => {
    if (event.key === "Escape") return hide();
    const moves = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };
    const turns = panels.length > 1 ? { ArrowUp: panels.length - 1, ArrowDown: 1 } : {};
    if (!(event.key in moves || event.key in turns)) return;
    event.preventDefault();
    chosen = (chosen + (turns[event.key] ?? 0)) % panels.length;
    stop = Math.max(0, Math.min(panels[chosen].stops.length - 1, stop + (moves[event.key] ?? 0)));
    show();
  };
  const listeners = { pointermove: point, pointerdown: point, pointerleave: hide, focus: show, blur: hide, keydown: press };
  for (const [name, listener] of Object.entries(listeners)) drawing.addEventListener(name, listener);
}
