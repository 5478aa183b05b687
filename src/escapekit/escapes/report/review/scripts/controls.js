// Joins the keys and buttons to the decisions, and keeps the page in step with them.

// This waits for the load. If a page from a disk asks for its storage any sooner, Chromium sometimes gives it
// an empty one, and keeps nothing that is put there.
addEventListener("load", () => {
  const MISSING = `The folder “${run.folder}” of this run is not beside this page. If they came in a zip file, unpack it first.`;
  let trial = null;
  let scene = null;
  let row = 0;
  let failed = false;
  let playing = null;

  const onsets = () => decisions.standing(trial).onsets;
  const isScored = () => ["escaped", "no response"].includes(decisions.standing(trial).status);
  const say = (text) => (byId("message").textContent = text);

  // What is shown

  function drawFrame() {
    byId("frame").value = scene ? scene.numberOf(row) : "";
    byId("time").textContent = scene ? words.time(trial, row) : "";
    const state = decisions.state(trial);
    const badge = Object.assign(document.createElement("span"), { className: `badge ${state}`, hidden: !trial.clock });
    badge.textContent = { new: "Not reviewed", accepted: "Accepted", corrected: "Corrected" }[state];
    byId("finding").replaceChildren(badge, words.finding(trial, scene, row));
    byId("doubts").textContent = failed ? MISSING : words.doubts(trial, scene, row);
    // The words come first, because they decide how much room the canvases have.
    player.draw(scene, row, onsets(), byId("pose").checked, drawFrame);
    traces.draw(trial, scene, row, onsets());
  }

  function drawAll() {
    const open = trials.filter((each) => each.clock);
    const states = open.map(decisions.state);
    const reviewed = states.filter((state) => state !== "new").length;
    const corrected = states.filter((state) => state === "corrected").length;
    Object.assign(byId("progress"), { max: open.length, value: reviewed });
    byId("count").textContent =
      `${reviewed.toLocaleString("en")} of ${open.length.toLocaleString("en")} reviewed` +
      (corrected ? `, ${corrected.toLocaleString("en")} corrected` : "") +
      (reviewed && !decisions.setting("downloaded") ? " · not yet downloaded" : "");
    byId("name").textContent = words.name(trial);
    byId("about").textContent = words.about(trial);
    for (const control of document.querySelectorAll("#transport :is(button, input), #decisions button, #plots button")) {
      control.disabled = !scene;
    }
    byId("accept-words").textContent = isScored() ? "Accept" : "Leave out";
    byId("to-onset").textContent = onsets().length || !scene ? "To onset" : scene.fastest === null ? "To start" : "To fastest";
    byId("download").disabled = !reviewed;
    byId("undo").disabled = !decisions.canUndo();
    byId("reset").disabled = !scene || !decisions.of(trial);
    byId("pose-switch").hidden = !scene?.video?.overlay;
    byId("add-onset").hidden = byId("remove-onset").hidden = !run.every && onsets().length < 2;
    byId("remove-onset").disabled ||= !onsets().length;
    byId("no-response").setAttribute("aria-pressed", decisions.of(trial)?.status === "no response");
    byId("exclude").setAttribute("aria-pressed", decisions.of(trial)?.status === "excluded");
    list.select(trial);
    byId("previous").disabled = !list.neighbour(-1);
    byId("next").disabled = !list.neighbour(1);
    drawFrame();
  }

  /** Open a trial at its onset, or else at its stimulus, or else at its fastest movement. */
  async function show(next) {
    if (!next) return;
    pause();
    [trial, scene, failed] = [next, null, false];
    decisions.remember({ at: next.id });
    drawAll();
    if (!next.clock) return;
    const loaded = await scenes.of(next).catch(() => null);
    if (trial !== next) return;
    [scene, failed] = [loaded, !loaded];
    if (scene) {
      row = clamp(onsets().length ? firstMoved(onsets()[0]) : Math.round(trial.clock.stimulus ?? scene.fastest ?? 0), scene.first, scene.last);
      traces.open(scene, row, trial.clock.stimulus);
    }
    drawAll();
    fetchAhead(list.neighbour(1));
  }

  async function fetchAhead(next) {
    const ahead = next?.clock && (await scenes.of(next).catch(() => null));
    if (ahead?.video?.sheets.length) scenes.image(ahead.video.sheets[0]);
  }

  // Moving in time

  function goTo(wanted) {
    if (!scene || !Number.isFinite(wanted)) return;
    row = clamp(Math.round(wanted), scene.first, scene.last);
    drawFrame();
  }

  function step(frames) {
    pause();
    goTo(row + frames);
  }

  function pause() {
    cancelAnimationFrame(playing);
    playing = null;
    byId("play").textContent = "Play";
  }

  function play() {
    if (playing) return pause();
    if (row === scene.last) goTo(scene.first);
    let before = performance.now();
    const tick = (now) => {
      const frameMs = 1000 / byId("pace").value;
      const frames = Math.max(0, Math.floor((now - before) / frameMs));
      before += frames * frameMs;
      // A slow computer plays more slowly, and skips no more frames than the screen must.
      if (frames) goTo(row + Math.min(frames, Math.ceil(byId("pace").value / 60)));
      if (row < scene.last) playing = requestAnimationFrame(tick);
      else pause();
    };
    playing = requestAnimationFrame(tick);
    byId("play").textContent = "Pause";
  }

  function toOnset() {
    const frames = onsets().map(firstMoved);
    const following = frames.length > 1 ? frames.find((frame) => frame > row) : undefined;
    // Without an onset, the fastest movement is the likeliest one to have been missed.
    step((following ?? frames[0] ?? scene.fastest ?? trial.clock.stimulus ?? scene.first) - row);
  }

  function zoom(factor) {
    traces.zoom(scene, row, factor);
    drawFrame();
  }

  // Deciding

  function decide(status, times = []) {
    const sorted = [...new Set(times)].sort((a, b) => a - b);
    decisions.make([[trial, status && { status, onsets: sorted, blind: decisions.setting("blind") }]]);
    drawAll();
  }

  function decideAndGoOn(status, times, done) {
    decide(status, times);
    const next = list.neighbour(1);
    say(`${words.name(trial)}: ${done}.${next ? "" : " That was the last in the list."}`);
    show(next);
  }

  function accept() {
    // A row with no onset would be read as no response, which is just what such a trial cannot show.
    if (!isScored()) decideAndGoOn("excluded", [], "left out");
    else decideAndGoOn(decisions.standing(trial).status, onsets(), "accepted");
  }

  /** Put an onset at the current frame, beside these others. */
  function setOnset(others) {
    pause();
    // The analysis knows the time within the frame, so its estimate is kept if the reviewer agrees with it.
    const agreeing = [...onsets(), ...trial.found.escapes.map((escape) => escape.onset)];
    const onset = agreeing.find((each) => firstMoved(each) === row) ?? onsetBefore(row);
    decide("escaped", [...others, onset]);
    const early = trial.clock.stimulus !== null && row < trial.clock.stimulus;
    const measured = measuresAt(trial, onset) ? "" : " Its stages and turn are measured when you run the analysis again.";
    say(`The onset is now in frame ${scene.numberOf(firstMoved(onset))}${early ? ", before the stimulus" : ""}.${measured}`);
  }

  const withoutNearest = () => onsets().filter((onset) => onset !== nearestOnset(onsets(), row));

  function nudge(frames) {
    if (!scene || !onsets().length) return;
    const others = withoutNearest();
    goTo(firstMoved(nearestOnset(onsets(), row)) + frames);
    setOnset(others);
  }

  function removeOnset() {
    const others = withoutNearest();
    decide(others.length ? "escaped" : "no response", others);
  }

  // Files

  function download() {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([csv.write()], { type: "text/csv" }));
    link.download = "corrections.csv";
    link.click();
    decisions.remember({ downloaded: true });
    say(byId("message").dataset.downloaded);
    drawAll();
  }

  async function load(input) {
    try {
      const { pairs, strangers } = csv.read(await input.files[0].text());
      decisions.make(pairs);
      const others = strangers ? ` It also has ${words.counted(strangers, "trial")} that this run has not.` : "";
      say(`Loaded ${words.counted(pairs.length, "trial")} from the file.${others}`);
      drawAll();
    } catch (error) {
      say(error.message);
    }
    input.value = "";
  }

  /** Apply the menus, and go to the first trial that is left to do. */
  function rearrange(wanted) {
    const listed = list.arrange();
    show(wanted ?? listed.find((each) => each.clock && !decisions.of(each)) ?? listed[0] ?? trial);
  }

  function setBlind(blind, wanted) {
    decisions.remember({ blind });
    byId("hide").checked = blind;
    say("");
    list.offer(blind);
    rearrange(wanted);
  }

  // Each button, by its id, with its keys and what it does.
  const BUTTONS = {
    previous: [["arrowup"], () => show(list.neighbour(-1))],
    next: [["arrowdown"], () => show(list.neighbour(1))],
    back: [["arrowleft"], (event) => step(event.shiftKey ? -10 : -1)],
    forward: [["arrowright"], (event) => step(event.shiftKey ? 10 : 1)],
    play: [[" "], play],
    "to-onset": [["g"], toOnset],
    "zoom-in": [["+", "="], () => zoom(0.5)],
    "zoom-out": [["-"], () => zoom(2)],
    accept: [["a", "enter"], accept],
    "set-onset": [["o"], () => setOnset(withoutNearest())],
    "add-onset": [["e"], () => setOnset(onsets())],
    "remove-onset": [["delete", "backspace"], removeOnset],
    "no-response": [["n"], () => decideAndGoOn("no response", [], "no response")],
    exclude: [["x"], () => decideAndGoOn("excluded", [], "excluded")],
    reset: [["r"], () => decide(null)],
    undo: [["u"], () => (say("Undone."), show(decisions.undo()))],
    help: [["?"], () => byId("guide").showModal()],
    load: [[], () => byId("file").click()],
    download: [[], download],
  };
  const KEYS = { "[": () => nudge(-1), "]": () => nudge(1), p: () => byId("pose").click() };
  for (const [id, [keys, act]] of Object.entries(BUTTONS)) {
    byId(id).addEventListener("click", act);
    for (const key of keys) KEYS[key] = (event) => byId(id).disabled || byId(id).hidden || act(event);
  }

  document.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    // A letter ends the typing of a frame's number, so that 7, 0, O puts the onset in frame 70.
    if (event.target.id === "frame" && /^[a-z]$/.test(key) && !event.ctrlKey && !event.metaKey) event.target.blur();
    const typing = document.activeElement.matches("select, input:not([type=checkbox])");
    // Whoever moves between the controls with Tab presses them with these.
    const pressing = event.target.matches("button, input") && (key === " " || key === "enter");
    if (typing && (key === "enter" || key === "escape")) return event.target.blur();
    // Many keyboards need AltGr, which also counts as Ctrl, or Option for a bracket.
    const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && !"[]".includes(key);
    if (typing || pressing || shortcut || byId("guide").open || !KEYS[key]) return;
    event.preventDefault();
    // A key that is held down must not accept trials unseen.
    if (!event.repeat || /^arrow|[[\]]/.test(key)) KEYS[key](event);
  });
  // After a click or a choice, the keys go back to the trial.
  document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
  document.addEventListener("change", (event) => event.target.matches("select, [type=checkbox]") && event.target.blur());

  let inStrip = false;
  byId("traces").addEventListener("pointerdown", (event) => {
    if (!scene) return;
    event.target.setPointerCapture(event.pointerId);
    inStrip = traces.isStrip(event.offsetY);
    step(traces.rowAt(scene, event.offsetX, inStrip) - row);
  });
  byId("traces").addEventListener("pointermove", (event) => {
    if (scene && event.buttons) goTo(traces.rowAt(scene, event.offsetX, inStrip));
  });
  byId("rows").addEventListener("click", (event) => {
    show(trialsById.get(event.target.closest(".row")?.dataset.id));
    byId("trial").scrollIntoView({ block: "nearest" });
  });
  byId("frame").addEventListener("focus", pause);
  byId("frame").addEventListener("change", (event) => goTo(scene.rowOf(event.target.valueAsNumber)));
  byId("pose").addEventListener("change", drawFrame);
  byId("file").addEventListener("change", (event) => load(event.target));
  byId("hide").addEventListener("change", (event) => setBlind(event.target.checked));
  for (const id of ["search", "filter", "sort"]) byId(id).addEventListener("input", () => rearrange());
  // Another tab of this page has stored its work, which this one must not write over.
  addEventListener("storage", () => (decisions.read({ blind: byId("hide").checked }), drawAll()));

  addEventListener("hashchange", () => location.hash === "#blind" && setBlind(true));

  decisions.read();
  // A link to the page may ask for it blind, so that the reviewer never sees a name.
  const asked = location.hash === "#blind" && !decisions.setting("blind");
  setBlind(asked || decisions.setting("blind"), asked ? undefined : trialsById.get(decisions.setting("at")));
  new ResizeObserver(() => (list.draw(), drawFrame())).observe(byId("plots"));
});
