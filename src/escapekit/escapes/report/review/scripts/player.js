// Draws one frame: the video, the pose on it, and a small map of the whole trial.

const player = (() => {
  const canvas = byId("player");
  const BACKGROUND = "#1b2026";
  const TRAIL_ROWS = 60;
  const MAP_SIDE = 96;

  const pointAt = (values, index) => ({ x: values[2 * index], y: values[2 * index + 1] });
  const middleOf = (pose) => pose[Math.floor((pose.length - 1) / 3)];

  /** A function from the video's pixels to the canvas, that puts one square on another. */
  function placing(corner, side, box) {
    const scale = box.side / side;
    // The point (0, 0) is the centre of the first pixel, half a pixel from the picture's edge.
    const place = (point) => ({
      ...point,
      x: box.x + (point.x + 0.5 - corner.x) * scale,
      y: box.y + (point.y + 0.5 - corner.y) * scale,
    });
    return Object.assign(place, { scale });
  }

  /** Draw the video's frame, or else say why not. */
  function drawVideo(pen, scene, row, box, redraw) {
    const { sheets, across, tile: size } = scene.video;
    const tile = scene.tiles.get(row);
    if (tile === undefined) return "The video was not kept for this frame";
    const number = Math.floor(tile / across ** 2);
    // The sheets on both sides are fetched ahead, so that playing does not stutter.
    for (const near of [number - 1, number + 1]) if (sheets[near]) scenes.image(sheets[near]);
    const sheet = scenes.image(sheets[number], redraw);
    if (!sheet.naturalWidth) return sheet.complete ? "The picture is missing from the folder" : "";
    const left = size * (tile % across);
    const top = size * (Math.floor(tile / across) % across);
    pen.imageSmoothingQuality = "high";
    pen.drawImage(sheet, left, top, size, size, box.x, box.y, box.side, box.side);
    return "";
  }

  /** Lines that are fixed to the arena. Without them, a view that follows the animal would hide its travel. */
  function drawGrid(pen, corner, side, place) {
    const step = roundStep(side / 10);
    for (const [along, other] of ["xy", "yx"]) {
      for (let at = Math.ceil((corner[along] - side) / step) * step; at < corner[along] + 2 * side; at += step) {
        const ends = [-side, 2 * side].map((offset) => place({ [along]: at, [other]: corner[other] + offset }));
        stroke(pen, ends, "#ffffff14");
      }
    }
  }

  function drawZones(pen, scene, place) {
    for (const { corners, radius, shelter } of scene.zones) {
      const points = corners.map(([x, y]) => place({ x, y }));
      const colour = shelter ? COLOURS.stage2 : "#9aa4ae";
      if (radius) dot(pen, points[0], radius * place.scale, colour, true);
      else stroke(pen, [...points, points[0]], colour, 1.2);
    }
  }

  function drawPose(pen, pose, colour, size) {
    stroke(pen, pose, colour, 0.8 * size);
    pose.forEach((point, index) => dot(pen, point, size * (index ? 1.3 : 2.3), colour, point.bridged));
  }

  /** A ring on the threat if it is near, or else an arrow that points to it from the animal. */
  function drawThreat(pen, threat, animal, side) {
    const reach = 0.33 * side;
    if (Math.hypot(threat.x - animal.x, threat.y - animal.y) < reach) return dot(pen, threat, 7, COLOURS.threat, true);
    const angle = Math.atan2(threat.y - animal.y, threat.x - animal.x);
    const tip = { x: animal.x + reach * Math.cos(angle), y: animal.y + reach * Math.sin(angle) };
    const barb = (turn) => ({ x: tip.x - 12 * Math.cos(angle + turn), y: tip.y - 12 * Math.sin(angle + turn) });
    stroke(pen, [barb(-0.6), tip, barb(0.6)], COLOURS.threat, 3);
  }

  /** The whole path, on the whole picture if there is one. Blind, not there: a well may betray a condition. */
  function drawMap(pen, scene, index, box, redraw) {
    scene.path ??= scene.rows.map((_, each) => middleOf(scene.pose(each)));
    // An animal that was never found is looked for in the whole picture, and a map would cover some of it.
    if (scene.points.every(Number.isNaN)) return;
    const onPicture = scene.video?.overlay && !decisions.setting("blind");
    const [[left, right], [top, bottom]] = onPicture
      ? scene.video.size.map((size) => [0, size])
      : ["x", "y"].map((axis) => extent(scene.path.map((point) => point[axis])));
    const side = Math.max(right - left, bottom - top) + (onPicture ? 0 : (scene.pointsInPose > 1 ? 1 : 0.1) * scene.side);
    const place = placing({ x: (left + right - side) / 2, y: (top + bottom - side) / 2 }, side, box);
    pen.save();
    pen.beginPath();
    pen.rect(box.x, box.y, box.side, box.side);
    pen.fillStyle = "#2c333b";
    pen.fill();
    pen.strokeStyle = BACKGROUND;
    pen.lineWidth = 2;
    pen.stroke();
    pen.clip();
    const whole = onPicture && scene.tiles.size && scenes.image(scene.whole, redraw);
    const origin = place({ x: -0.5, y: -0.5 });
    if (whole?.naturalWidth) pen.drawImage(whole, origin.x, origin.y, right * place.scale, bottom * place.scale);
    drawZones(pen, scene, place);
    stroke(pen, scene.path.map(place), COLOURS.pose);
    drawPose(pen, scene.pose(index).map(place), COLOURS.stage1, 1);
    pen.restore();
  }

  function caption(pen, text, x, y, background) {
    pen.font = "600 13px system-ui, sans-serif";
    pen.fillStyle = background;
    pen.fillRect(x, y, pen.measureText(text).width + 14, 24);
    write(pen, text, x + 7, y + 17, "#fff");
  }

  /** `redraw` is called when a picture that was not ready has loaded. */
  function draw(scene, row, onsets, withPose, redraw) {
    const { pen, width, height } = surface(canvas);
    pen.fillStyle = BACKGROUND;
    pen.fillRect(0, 0, width, height);
    if (!scene) return;
    const side = Math.min(width, height);
    const box = { x: (width - side) / 2, y: (height - side) / 2, side };
    const index = scene.indexOf(row);
    const corner = pointAt(scene.corners, index);
    const place = placing(corner, scene.side, box);
    const pose = scene.pose(index).map(place);
    const filmed = scene.tiles.has(row);
    let remark = scene.video ? drawVideo(pen, scene, row, box, redraw) : "";
    if (!filmed) drawGrid(pen, corner, scene.side, place);
    if (!filmed || (withPose && scene.video.overlay)) {
      const trail = [];
      for (let each = Math.max(0, index - TRAIL_ROWS); each <= index; each++) trail.push(middleOf(scene.pose(each)));
      drawZones(pen, scene, place);
      stroke(pen, trail.map(place), "#56b4e970");
      // With no picture to compare with, the frame before shows what has just moved.
      if (!filmed && index) drawPose(pen, scene.pose(index - 1).map(place), "#ffffff40", 2.4);
      drawPose(pen, pose, filmed ? "#ffb000" : COLOURS.pose, filmed ? 1.7 : 2.4);
      if (scene.threat) drawThreat(pen, place(pointAt(scene.threat, index)), middleOf(pose), side);
    }
    const map = Math.min(MAP_SIDE, side / 4);
    drawMap(pen, scene, index, { x: width - map - 6, y: 6, side: map }, redraw);

    if (scene.rows[index] !== row) remark = `The pose is that of frame ${scene.numberOf(scene.rows[index])}`;
    else if (pose.every((point) => Number.isNaN(point.x))) remark = "Not tracked in this frame";
    if (remark) caption(pen, remark, 6, height - 30, "#000b");
    const atOnset = onsets.some((onset) => firstMoved(onset) === row);
    caption(pen, `Frame ${scene.numberOf(row)}${atOnset ? " · onset" : ""}`, 6, 6, atOnset ? COLOURS.onset : "#000b");
  }

  return { draw };
})();
