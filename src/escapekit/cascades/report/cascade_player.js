(() => {
  const byId = (id) => document.getElementById(id);
  const movie = JSON.parse(byId("cascade-data").textContent);
  const unpack = (Type, text) => {
    const letters = atob(text), bytes = new Uint8Array(letters.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
    return new Type(bytes.buffer);
  };

  // In the order of cascades.recording.State. A state without a name does not occur.
  const COLOURS = ["#B4B4B4", "#000000", "#D55E00", "#0072B2", "#E8C77B"];
  const isFleeing = (code) => code >= 1 && code <= 3;
  byId("legend").innerHTML =
    movie.states.map((name, code) => name && `<span><i style="background:${COLOURS[code]}"></i>${name}</span>`).join("") +
    `<span><i style="border:2px solid #000"></i>${movie.ring}</span>`;

  const canvas = byId("arena"), pen = canvas.getContext("2d"), scrub = byId("scrub");
  let pinned = null, hovered = null, scale = 1, animation = null;
  // An agent's lines go to those that it sees or, in an observed cascade, to the one that set it off.
  let run, position, heading, state, seen, firstSeen, agents, steps, low, high;

  function load(index) {
    run = movie.clips[index];
    position = unpack(Float32Array, run.position);
    heading = unpack(Float32Array, run.heading);
    state = unpack(Uint8Array, run.state);
    seen = unpack(Uint16Array, run.seen);
    agents = run.names.length;
    steps = state.length / agents;
    firstSeen = new Uint32Array(state.length + 1);
    unpack(Uint16Array, run.degree).forEach((degree, i) => (firstSeen[i + 1] = firstSeen[i] + degree));
    low = [Infinity, Infinity];
    high = [-Infinity, -Infinity];
    position.forEach((value, i) => {
      // A lost animal is NaN, which a canvas does not draw.
      if (Number.isNaN(value)) return;
      low[i % 2] = Math.min(low[i % 2], value - 2 * run.bodyLength);
      high[i % 2] = Math.max(high[i % 2], value + 2 * run.bodyLength);
    });
    pinned = hovered = null;
    scrub.max = steps - 1;
    scrub.value = 0;
    draw();
  }

  const at = (agent) => scrub.valueAsNumber * agents + agent;
  const neighbours = (agent) => seen.subarray(firstSeen[at(agent)], firstSeen[at(agent) + 1]);
  const place = (agent) => [
    canvas.clientWidth / 2 + scale * (position[2 * at(agent)] - (low[0] + high[0]) / 2),
    canvas.clientHeight / 2 - scale * (position[2 * at(agent) + 1] - (low[1] + high[1]) / 2),
  ];

  function stroke(colour, width, trace) {
    pen.beginPath();
    trace();
    pen.strokeStyle = colour;
    pen.lineWidth = width;
    pen.stroke();
  }

  function sightLines(viewer, wanted) {
    for (const other of neighbours(viewer)) {
      if (!wanted(state[at(other)])) continue;
      pen.moveTo(...place(viewer));
      pen.lineTo(...place(other));
    }
  }

  function drawLines(chosen) {
    const everyone = (wanted) => () => { for (let agent = 0; agent < agents; agent++) sightLines(agent, wanted); };
    const lines = byId("lines").value;
    if (lines === "all") stroke("#DADADA", 0.6, everyone(() => true));
    if (movie.observed) stroke(COLOURS[2] + "99", 1.2, everyone(() => true));
    for (let code = 1; code <= 3 && lines !== "none" && !movie.observed; code++) {
      stroke(COLOURS[code] + "66", 0.8, everyone((other) => other === code));
    }
    if (chosen === null) return;
    stroke("#009E73", 1.4, () => sightLines(chosen, () => true));
    stroke("#009E7355", 1, () => pen.arc(...place(chosen), scale * run.range, 0, 2 * Math.PI));
  }

  function drawAgents() {
    // Simulated bodies are discs, and real ones are slimmer.
    const radius = Math.max(2, (scale * run.bodyLength) / (movie.observed ? 4 : 2));
    for (const onTop of [false, true]) {
      for (let agent = 0; agent < agents; agent++) {
        if (isFleeing(state[at(agent)]) !== onTop) continue;
        const [x, y] = place(agent), facing = -heading[at(agent)];
        pen.beginPath();
        pen.arc(x, y, radius, facing + 0.96, facing - 0.96);
        pen.lineTo(x + 1.75 * radius * Math.cos(facing), y + 1.75 * radius * Math.sin(facing));
        pen.fillStyle = COLOURS[state[at(agent)]];
        pen.fill();
      }
    }
    stroke("#000", 1.2, () => pen.arc(...place(run.target), 2 * radius, 0, 2 * Math.PI));
  }

  function drawScaleBar() {
    const length = 10 ** Math.floor(Math.log10(canvas.clientWidth / 4 / scale)), y = canvas.clientHeight - 12;
    stroke("#1c1c1c", 2, () => { pen.moveTo(12, y); pen.lineTo(12 + scale * length, y); });
    pen.fillStyle = "#1c1c1c";
    pen.font = "12px system-ui, sans-serif";
    pen.fillText(`${length} ${run.unit}`, 12, y - 6);
  }

  function draw() {
    const step = scrub.valueAsNumber, chosen = hovered ?? pinned;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    scale = Math.min(canvas.clientWidth / (high[0] - low[0]), canvas.clientHeight / (high[1] - low[1]));
    drawLines(chosen);
    drawAgents();
    drawScaleBar();
    const fleeing = state.subarray(at(0), at(agents)).filter((code) => code === 2 || code === 3).length;
    byId("status").textContent =
      (movie.observed ? "" : `Step ${step} of ${steps - 1}, `) +
      `${(run.startSeconds + step * run.stepSeconds).toFixed(2)} s: ` +
      (step < run.firstDecision ? "warming up." : `${fleeing} fleeing.`) +
      (chosen === null ? "" : ` ${described(chosen)}.`);
  }

  function described(agent) {
    const others = Array.from(neighbours(agent), (other) => run.names[other]).join(", ");
    if (!movie.observed) return `Agent ${agent} sees ${others || "nobody"}`;
    return `Animal ${run.names[agent]}` + (others && ` was probably set off by ${others}`);
  }

  function pause() {
    cancelAnimationFrame(animation);
    animation = null;
    byId("play").textContent = "Play";
  }

  function play() {
    let exact = scrub.valueAsNumber === steps - 1 ? 0 : scrub.valueAsNumber, then = null;
    const advance = (now) => {
      exact += (((now - (then ?? now)) / 1000) * byId("speed").value) / run.stepSeconds;
      then = now;
      scrub.value = Math.floor(exact);
      draw();
      animation = requestAnimationFrame(advance);
      if (exact >= steps - 1) pause();
    };
    byId("play").textContent = "Pause";
    animation = requestAnimationFrame(advance);
  }

  function pointedAt(event) {
    let nearest = null, least = 16;
    for (let agent = 0; agent < agents; agent++) {
      const [x, y] = place(agent), distance = Math.hypot(x - event.offsetX, y - event.offsetY);
      if (distance < least) [nearest, least] = [agent, distance];
    }
    return nearest;
  }

  byId("play").onclick = () => (animation === null ? play() : pause());
  scrub.oninput = () => { pause(); draw(); };
  byId("lines").onchange = draw;
  canvas.onpointermove = (event) => { hovered = pointedAt(event); draw(); };
  canvas.onpointerleave = () => { hovered = null; draw(); };
  canvas.onclick = (event) => { pinned = pointedAt(event); draw(); };
  if (movie.observed) byId("clip").onchange = () => { pause(); load(byId("clip").selectedIndex); };
  addEventListener("resize", draw);
  load(0);
})();
