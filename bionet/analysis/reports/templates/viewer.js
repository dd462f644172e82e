"use strict";
// Steps through trials: a row for each phase, a column for each layer.
// Names reach the page through textContent alone, so they stay text.

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

// A layer's values in each frame of one phase, with their picture.
class Sheet {
  constructor(cell, layer, packed, colours, notFinite) {
    Object.assign(this, { layer, packed, colours, notFinite, first: -1 });
    const bytes = Uint8Array.from(atob(packed.bytes), (letter) => letter.charCodeAt(0));
    this.values = new Int16Array(bytes.buffer);
    this.rows = Math.ceil(layer.size / layer.columns);
    const fits = Math.floor(Math.min(230 / layer.columns, 200 / this.rows));
    this.side = layer.listed ? 20 : Math.max(1, Math.min(26, fits));

    const box = add(cell, "div"), frame = add(box, "div");
    box.className = "sheet";
    this.canvas = add(frame, "canvas");
    this.canvas.width = 2 * this.side * layer.columns;
    this.canvas.height = 2 * this.side * this.rows;
    this.canvas.style.width = `${this.side * layer.columns}px`;
    this.canvas.tabIndex = 0;
    this.canvas.setAttribute("role", "application");
    this.pen = this.canvas.getContext("2d");
    this.pen.scale(2, 2);
    this.marker = add(frame, "i");
    if (layer.listed) {
      const list = add(box, "ul");
      for (const name of layer.units) add(list, "li", name).title = name;
    }
  }

  // From a row of units to the row of the picture, counted from its top, and back.
  turned(row) {
    return this.layer.bottomUp ? this.rows - 1 - row : row;
  }

  unitUnder(event) {
    const box = this.canvas.getBoundingClientRect(), columns = this.layer.columns;
    const place = (share, count) => Math.max(0, Math.min(count - 1, Math.floor(share * count)));
    const row = this.turned(place((event.clientY - box.top) / box.height, this.rows));
    const unit = row * columns + place((event.clientX - box.left) / box.width, columns);
    return Math.min(unit, this.layer.size - 1);
  }

  // Only the digits that were stored.
  reading(unit) {
    const whole = this.values[this.first + unit], decimals = this.packed.decimals;
    if (whole === this.notFinite) return "not finite";
    const value = whole / 10 ** decimals;
    if (decimals >= 0 && decimals <= 7) return value.toFixed(decimals);
    return whole ? value.toExponential(String(Math.abs(whole)).length - 1) : "0";
  }

  mark(unit) {
    const columns = this.layer.columns;
    this.marker.hidden = unit === null;
    Object.assign(this.marker.style, {
      left: `${(100 * (unit % columns)) / columns}%`,
      top: `${(100 * this.turned(Math.floor(unit / columns))) / this.rows}%`,
      width: `${100 / columns}%`,
      height: `${100 / this.rows}%`,
    });
  }

  paint(frame) {
    const { layer, packed, pen, rows, side } = this, columns = layer.columns;
    const first = Math.min(frame * layer.size, this.values.length - layer.size);
    if (first === this.first) return;
    this.first = first;
    const inner = side - (side > 12 ? 1 : 0), scale = 10 ** packed.decimals;
    const corner = (unit) => [
      (unit % columns) * side, this.turned(Math.floor(unit / columns)) * side,
    ];
    pen.clearRect(0, 0, side * columns, side * rows);
    for (let unit = 0; unit < layer.size; unit++) {
      const whole = this.values[first + unit];
      if (whole === this.notFinite) continue;
      const share = (whole / scale - packed.low) / (packed.high - packed.low || 1);
      pen.fillStyle = `rgb(${this.colours[Math.round(255 * Math.max(0, Math.min(1, share)))]})`;
      pen.fillRect(...corner(unit), inner, inner);
    }
    pen.beginPath();
    pen.fillStyle = "#0f9d8a";
    for (const [x, y] of layer.lesioned.map(corner)) {
      pen.fillRect(x, y, inner, inner);
      for (const [from, to] of side > 5 ? [[0, inner], [inner, 0]] : []) {
        pen.moveTo(x + from, y);
        pen.lineTo(x + to, y + inner);
      }
    }
    pen.strokeStyle = pen.fillStyle = "white";
    pen.stroke();
    const [down, across] = layer.pools;
    for (let i = 1; i < down; i++) pen.fillRect(0, (i * side * rows) / down, side * columns, 1);
    for (let i = 1; i < across; i++) pen.fillRect((i * side * columns) / across, 0, 1, side * rows);
  }
}

function startViewer(root) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const [choice, play, slider, clock, table, reading] = [
    "select", "button", "input", "output", "table", ".reading",
  ].map((selector) => root.querySelector(selector));
  let sheets = [], timer = null;
  // The unit that is read out: the one under the mouse, or else the one that was picked.
  let pointed = null, picked = null;

  function addSheet(row, title, layer, packed, colours) {
    const cell = add(row, "td");
    if (!packed) return cell;
    const sheet = new Sheet(cell, layer, packed, colours, data.notFinite), canvas = sheet.canvas;
    sheets.push(Object.assign(sheet, { title }));
    canvas.setAttribute("aria-label", `${layer.name}, ${title}. The arrow keys pick a unit.`);
    const pick = (unit) => {
      [pointed, picked] = [null, { layer, unit }];
      showReading();
    };
    canvas.addEventListener("pointermove", (event) => {
      pointed = { layer, unit: sheet.unitUnder(event) };
      showReading();
    });
    canvas.addEventListener("pointerleave", () => {
      if (picked) pointed = null;
      showReading();
    });
    canvas.addEventListener("click", (event) => pick(sheet.unitUnder(event)));
    canvas.addEventListener("focus", () => picked?.layer === layer || pick(0));
    canvas.addEventListener("keydown", (event) => {
      const down = layer.bottomUp ? -layer.columns : layer.columns;
      const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -down, ArrowDown: down }[event.key];
      if (!move || event.altKey || event.metaKey) return;
      event.preventDefault();
      const unit = picked.unit + move;
      pick(unit >= 0 && unit < layer.size ? unit : picked.unit);
    });
    return cell;
  }

  function showTrial() {
    const trial = data.trials[choice.selectedIndex];
    table.replaceChildren();
    sheets = [];
    const head = add(add(table, "thead"), "tr"), body = add(table, "tbody");
    add(head, "th");
    for (const layer of data.layers) {
      const title = add(head, "th", layer.name), count = layer.lesioned.length;
      if (count) add(title, "small", ` (${count} of ${layer.size} lesioned)`);
    }
    for (const phase of trial.phases) {
      const row = add(body, "tr"), title = add(row, "th", phase.name);
      const length = phase.steps > 1 ? `${phase.steps} steps` : "one pass";
      add(title, "small", phase.capped ? `${length} (the limit)` : length);
      for (const event of data.events[phase.name]) add(title, "small", event);
      phase.sheets.forEach((packed, place) => {
        const cell = addSheet(row, phase.name, data.layers[place], packed, data.colours.activity);
        add(cell, "small", packed.clamped ? "clamped" : "\u00a0");
      });
    }
    const row = add(body, "tr"), title = `${data.difference} at their ends`;
    add(add(row, "th", data.difference), "small", "at their ends");
    trial.differences.forEach((packed, place) => {
      const cell = addSheet(row, title, data.layers[place], packed, data.colours.signed);
      add(cell, "small", packed ? `up to ±${packed.high.toPrecision(2)}` : "none");
    });
    slider.max = trial.steps.length - 1;
    slider.value = slider.max;
    showStep();
    fitTable(table);
  }

  function showStep() {
    const trial = data.trials[choice.selectedIndex], step = trial.steps[slider.valueAsNumber];
    const times = new Set(trial.phases.filter((p) => p.steps).map((p) => step * p.dt));
    const time = times.size === 1 ? `, ${+[...times][0].toPrecision(6)} ms` : "";
    clock.textContent = `step ${step}${time} into each phase`;
    slider.setAttribute("aria-valuetext", clock.textContent);
    for (const sheet of sheets) sheet.paint(slider.valueAsNumber);
    showReading();
  }

  function showReading() {
    const { layer, unit } = pointed ?? picked ?? {};
    for (const sheet of sheets) sheet.mark(sheet.layer === layer ? unit : null);
    if (!layer) return;
    const facts = layer.units ? [layer.units[unit]] : [];
    if (layer.lesioned.includes(unit)) facts.push("lesioned");
    const name = `${layer.name}, unit ${unit}${facts.length ? ` (${facts.join(", ")})` : ""}`;
    const ours = sheets.filter((sheet) => sheet.layer === layer);
    const values = ours.map((sheet) => `${sheet.title} ${sheet.reading(unit)}`);
    reading.textContent = `${name}: ${values.join("; ")}`;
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
