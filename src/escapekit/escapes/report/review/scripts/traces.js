// Draws the traces around the current frame, with the stimulus, onsets and stages, above a strip of the whole trial.

const traces = (() => {
  const canvas = byId("traces");
  const MARGIN = { left: 42, right: 10, top: 34, axis: 22, strip: 44, buttons: 58 };
  const USUAL_ROWS = 240;
  const FEWEST_ROWS = 15;
  // The rows that are in view, and where things were last drawn.
  let view = { from: 0, length: 1 };
  let layout = null;

  function centre(scene, row, length) {
    const whole = Math.max(1, scene.last - scene.first);
    length = Math.min(Math.max(Math.round(length), FEWEST_ROWS), whole);
    view = { from: clamp(Math.round(row - length / 3), scene.first, scene.first + whole - length), length };
  }

  /** What to mark: bands from one time to another, and lines at one time. */
  function marksOf(trial, scene, onsets) {
    const bands = [];
    const lines = [];
    const stimulus = trial.clock.stimulus;
    if (stimulus !== null) {
      const label = `Stimulus ${scene.numberOf(Math.round(stimulus))}`;
      lines.push({ at: stimulus, colour: COLOURS.threat, label, tier: 0, before: true });
    }
    // An onset that the reviewer has moved or removed stays as a dashed line.
    for (const { onset } of trial.found.escapes) {
      if (!onsets.some((kept) => sameTime(kept, onset))) lines.push({ at: onset, colour: COLOURS.soft, dashes: [3, 3] });
    }
    for (const onset of onsets) {
      const { stage1 = null, stage2 = null } = measuresAt(trial, onset) ?? {};
      const label = `Onset ${scene.numberOf(firstMoved(onset))}`;
      lines.push({ at: onset, colour: COLOURS.onset, label, tier: 0, width: 2 });
      for (const [number, from, to] of [[1, onset, stage1], [2, stage1, stage2]]) {
        if (to === null) continue;
        bands.push({ from, to, colour: `${COLOURS[`stage${number}`]}2e` });
        const colour = number === 1 ? "#8a5200" : "#007a59";
        lines.push({ at: to, colour, label: `Stage ${number} ends ${scene.numberOf(Math.round(to))}`, tier: 1, before: number === 1, width: 0.5 });
      }
    }
    return { bands, lines };
  }

  /** Labels stand in two tiers. One that would cover another moves along. */
  function drawLabels(pen, lines, across, width) {
    const free = [MARGIN.buttons, MARGIN.buttons];
    for (const { at, colour, label, tier, before } of lines.filter((line) => line.label).sort((a, b) => a.at - b.at)) {
      if (at < view.from || at > view.from + view.length) continue;
      const size = pen.measureText(label).width;
      const wanted = Math.min(across(at) - (before ? size + 2 : -2), width - size);
      const x = Math.max(wanted, free[tier]);
      if (x + size > width || x > across(at) + size) continue;
      write(pen, label, x, 12 + 16 * tier, colour);
      free[tier] = x + size + 8;
    }
  }

  function drawTrace(pen, scene, { label, values }, isSpeed, across, box, row) {
    const first = scene.indexOf(view.from);
    const shown = values.subarray(first, scene.indexOf(view.from + view.length) + 1);
    let [low, high] = extent(shown);
    // The axis never closes in so far that a still animal's noise looks like an escape.
    const least = label.includes("°") ? 30 : 0;
    if (isSpeed) [low, high] = [0, Math.max(high, run.typicalSpeeds[label] ?? 0)];
    const spare = Math.max(0, 2 * least - (high - low)) / 2;
    [low, high] = high + spare > low ? [low - spare, high + spare] : [0, 1];
    const down = (value) => box.bottom - 4 - ((value - low) / (high - low)) * (box.bottom - box.top - 24);
    const step = roundStep(((high - low) * 22) / Math.max(box.bottom - box.top - 24, 70));
    for (let tick = Math.ceil(low / step); tick * step <= high; tick++) {
      const y = down(tick * step);
      stroke(pen, [{ x: box.left, y }, { x: box.right, y }], tick ? "#0000000d" : "#00000030");
      write(pen, rounded(tick * step, step), box.left - 5, y + 4, COLOURS.soft, "right");
    }
    const points = Array.from(shown, (value, index) => ({ x: Math.max(box.left, across(scene.rows[first + index])), y: down(value) }));
    stroke(pen, points, COLOURS.ink, 1.4);
    if (across(1) - across(0) > 7) points.forEach((point) => dot(pen, point, 2, COLOURS.ink));
    const value = values[scene.indexOf(row)];
    dot(pen, { x: across(row), y: down(value) }, 4, COLOURS.ink);
    write(pen, `${label}: ${Number.isNaN(value) ? "unknown" : rounded(value, (high - low) / 100)}`, box.right - 2, box.top + 14, COLOURS.ink, "right");
  }

  /** With the decimals that show a change of `least`. More would show only noise. */
  function rounded(value, least) {
    const decimals = clamp(-Math.floor(Math.log10(least)), 0, 20);
    return String(Number(value.toFixed(decimals))).replace("-", "−");
  }

  function drawAxis(pen, scene, across, box) {
    const step = Math.max(1, roundStep((view.length * 55) / (box.right - box.left)));
    const last = scene.numberOf(view.from + view.length);
    for (let number = Math.ceil(scene.numberOf(view.from) / step) * step; number <= last; number += step) {
      const x = across(scene.rowOf(number));
      stroke(pen, [{ x, y: box.bottom }, { x, y: box.bottom + 4 }], COLOURS.soft);
      if (x > box.left + 14) write(pen, number, x, box.bottom + 16, COLOURS.soft, "center");
    }
    write(pen, "Frame", 2, box.bottom + 16, COLOURS.soft);
  }

  /** The speed over the whole trial, with the part that is in view. */
  function drawStrip(pen, scene, lines, box) {
    const across = (row) => box.left + ((row - scene.first) / (scene.last - scene.first)) * (box.right - box.left);
    const speeds = scene.traces[0].values;
    const top = extent(speeds)[1] || 1;
    const height = box.bottom - box.top;
    pen.fillStyle = "#f0f3f5";
    pen.fillRect(box.left, box.top, box.right - box.left, height);
    pen.fillStyle = "#0072b238";
    pen.fillRect(across(view.from), box.top, Math.max(3, across(view.from + view.length) - across(view.from)), height);
    stroke(pen, scene.rows.map((row, index) => ({ x: across(row), y: box.bottom - (speeds[index] / top) * height })), COLOURS.soft);
    for (const { at, colour, tier } of lines) {
      if (tier === 0) stroke(pen, [{ x: across(at), y: box.top }, { x: across(at), y: box.bottom }], colour, 1.5);
    }
    write(pen, "All", 2, box.bottom - height / 2 + 4, COLOURS.soft);
  }

  function draw(trial, scene, row, onsets) {
    const { pen, width, height } = surface(canvas);
    if (!scene) return;
    if (row < view.from || row > view.from + view.length) centre(scene, row, view.length);
    const partial = view.length < scene.last - scene.first;
    const bottom = height - MARGIN.axis - (partial ? MARGIN.strip : 0);
    const box = { left: MARGIN.left, right: width - MARGIN.right, top: MARGIN.top, bottom };
    layout = { ...box, stripTop: partial ? bottom + MARGIN.axis : Infinity };
    const across = (at) => box.left + ((at - view.from) / view.length) * (box.right - box.left);
    const band = (from, to, colour) => {
      const [left, right] = [from, to].map((at) => clamp(across(at), box.left, box.right));
      pen.fillStyle = colour;
      pen.fillRect(left, box.top, right - left, bottom - box.top);
    };
    const upright = (at, ...style) => {
      const x = across(at);
      if (x >= box.left && x <= box.right) stroke(pen, [{ x, y: box.top }, { x, y: bottom }], ...style);
    };

    // Grey is where no escape was looked for.
    band(scene.first, scene.searched[0], "#f0f3f5");
    band(scene.searched[1], scene.last, "#f0f3f5");
    const { bands, lines } = marksOf(trial, scene, onsets);
    for (const { from, to, colour } of bands) band(from, to, colour);
    for (const { at, colour, width, dashes } of lines) upright(at, colour, width ?? 1.2, dashes);
    upright(row, "#1c1c1c80");
    drawLabels(pen, lines, across, width);
    const each = (bottom - box.top) / scene.traces.length;
    scene.traces.forEach((trace, index) => {
      const panel = { ...box, top: box.top + index * each, bottom: box.top + (index + 1) * each };
      drawTrace(pen, scene, trace, index === 0, across, panel, row);
      stroke(pen, [{ x: box.left, y: panel.bottom }, { x: box.right, y: panel.bottom }], "#9aa4ae");
    });
    drawAxis(pen, scene, across, box);
    if (partial) drawStrip(pen, scene, lines, { ...box, top: layout.stripTop + 4, bottom: height - 2 });
  }

  /** The row under the pointer. In the strip, that is a row of the whole trial. */
  function rowAt(scene, x, inStrip) {
    const share = clamp((x - layout.left) / (layout.right - layout.left), 0, 1);
    return Math.round(inStrip ? scene.first + share * (scene.last - scene.first) : view.from + share * view.length);
  }

  /** Begin a trial around this row, with its stimulus in view if that is not far before. */
  function open(scene, row, stimulus) {
    const needed = 3.6 * (row - (stimulus ?? row));
    centre(scene, row, needed < 5 * USUAL_ROWS ? Math.max(needed, USUAL_ROWS) : USUAL_ROWS);
  }

  return {
    draw,
    open,
    rowAt,
    isStrip: (y) => y > layout.stripTop,
    zoom: (scene, row, factor) => centre(scene, row, view.length * factor),
  };
})();
