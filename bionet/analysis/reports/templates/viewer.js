"use strict";
// Steps through trials: a row for each phase, a column for each layer.
// Names reach the page through textContent and fillText alone, so they stay text.

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

// Put a layer's sheet in a table's cell, and return a function that paints one of its frames.
function addSheet(cell, layer, sheet, colours) {
  const bytes = Uint8Array.from(atob(sheet.bytes), (letter) => letter.charCodeAt(0));
  const columns = layer.columns, rows = Math.ceil(layer.size / columns);
  const side = Math.max(1, Math.min(26, Math.floor(Math.min(230 / columns, 200 / rows))));
  const canvas = add(cell, "canvas"), pen = canvas.getContext("2d");
  canvas.width = 2 * side * columns;
  canvas.height = 2 * side * rows;
  canvas.style.width = `${side * columns}px`;
  pen.scale(2, 2);
  let first = -1;

  canvas.addEventListener("mousemove", (event) => {
    const unit = Math.floor(event.offsetY / side) * columns + Math.floor(event.offsetX / side);
    if (unit < 0 || unit >= layer.size) return;
    const value = sheet.low + (bytes[first + unit] / 255) * (sheet.high - sheet.low);
    canvas.title = `unit ${layer.units?.[unit] ?? unit}: about ${value.toPrecision(2)}`;
  });

  return (frame) => {
    const start = Math.min(frame * layer.size, bytes.length - layer.size);
    if (start === first) return;
    first = start;
    const inner = side - (side > 12 ? 1 : 0);
    pen.clearRect(0, 0, side * columns, side * rows);
    pen.font = "12px system-ui, sans-serif";
    pen.textAlign = "center";
    for (let unit = 0; unit < layer.size; unit++) {
      const x = (unit % columns) * side, y = Math.floor(unit / columns) * side;
      const [red, green, blue] = colours[bytes[first + unit]];
      pen.fillStyle = `rgb(${red} ${green} ${blue})`;
      pen.fillRect(x, y, inner, inner);
      if (layer.units && side > 12) {
        pen.fillStyle = red + 2 * green > 480 ? "black" : "white";
        pen.fillText(layer.units[unit].slice(0, 3), x + inner / 2, y + inner / 2 + 4, inner - 2);
      }
    }
    pen.fillStyle = "white";
    const [down, across] = layer.pools;
    for (let i = 1; i < down; i++) pen.fillRect(0, (i * side * rows) / down, side * columns, 1);
    for (let i = 1; i < across; i++) pen.fillRect((i * side * columns) / across, 0, 1, side * rows);
  };
}

function startViewer(root) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const [choice, play, slider, clock, table] = ["select", "button", "input", "output", "table"].map(
    (tag) => root.querySelector(tag),
  );
  let painters = [], timer = null;

  function showTrial() {
    const trial = data.trials[choice.selectedIndex];
    table.replaceChildren();
    painters = [];
    const head = add(table, "tr");
    for (const name of ["", ...data.layers.map((layer) => layer.name)]) add(head, "th", name);
    for (const phase of trial.phases) {
      const row = add(table, "tr");
      const length = phase.steps > 1 ? `${phase.steps} steps` : "one pass";
      add(add(row, "th", phase.name), "small", phase.capped ? `${length} (the limit)` : length);
      phase.sheets.forEach((sheet, place) => {
        const cell = add(row, "td");
        painters.push(addSheet(cell, data.layers[place], sheet, data.colours.activity));
        add(cell, "small", sheet.clamped ? "clamped" : "\u00a0");
      });
    }
    const row = add(table, "tr");
    add(row, "th", data.difference);
    trial.differences.forEach((sheet, place) => {
      const cell = add(row, "td");
      if (sheet) addSheet(cell, data.layers[place], sheet, data.colours.signed)(0);
      add(cell, "small", sheet ? `up to ±${sheet.high.toPrecision(2)}` : "none");
    });
    slider.max = trial.steps.length - 1;
    slider.value = slider.max;
    showStep();
  }

  function showStep() {
    const trial = data.trials[choice.selectedIndex], step = trial.steps[slider.valueAsNumber];
    const times = new Set(trial.phases.filter((p) => p.steps).map((p) => step * p.dt));
    const time = times.size === 1 ? `, ${+[...times][0].toPrecision(4)} ms` : "";
    clock.textContent = `step ${step}${time} into each phase`;
    for (const paint of painters) paint(slider.valueAsNumber);
  }

  function stop() {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  }

  play.addEventListener("click", () => {
    if (timer) return stop();
    if (slider.value === slider.max) slider.value = 0;
    showStep();
    play.textContent = "Pause";
    timer = setInterval(() => {
      slider.stepUp();
      showStep();
      if (slider.value === slider.max) stop();
    }, 80);
  });
  for (const trial of data.trials) add(choice, "option", trial.title);
  choice.addEventListener("change", showTrial);
  slider.addEventListener("input", showStep);
  showTrial();
}

document.querySelectorAll(".viewer").forEach(startViewer);
