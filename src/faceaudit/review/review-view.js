// Showing one picture, or one frame of a video, and taking the reviewer's keys and pointer.
"use strict";
/* global release, least, undos, orders, isKept, isDoubtful, liveTracks, boxAt, table */
/* global change, remember, setLeast, place, addTrack, extend, markChecked */

const $ = (id) => document.getElementById(id);
const make = (tag, className, textContent = "") => Object.assign(document.createElement(tag), { className, textContent });
const view = { file: null, still: 0, chosen: null, original: false, zoom: 1, size: null, ahead: [] };
const queue = () => orders[$("order").value];
const now = () => view.file.stills[view.still]?.[0] ?? null;
const toneOf = (track) => (isKept(track) ? "kept" : isDoubtful(track) ? "doubtful" : "sure");
// The released picture is out of date once its boxes change, so the original is painted over in its place.
const isPainted = (file) => !file.output || file.edited || file.stills.length > 0 || liveTracks(file).length < file.tracks.length;
const addressOf = (file, still = 0) => file.stills[still]?.[1] ?? (view.original || isPainted(file) ? file.original : file.output);

function show(file, still = 0, chosen = null) {
  if (!file) return draw();
  Object.assign(view, { file, still, chosen, original: false, zoom: file === view.file ? view.zoom : 1 });
  draw();
  const next = queue().slice(queue().indexOf(file) + 1).slice(0, 2).map((one) => addressOf(one));
  view.ahead = [file.stills[still + 1]?.[1], ...next].filter(Boolean).map((src) => Object.assign(new Image(), { src }));
  view.ahead.forEach((image) => image.decode().catch(() => {}));
}

function step(by) {
  if (view.file.stills[view.still + by]) show(view.file, view.still + by, view.chosen);
  else show(queue()[queue().indexOf(view.file) + by]);
}

function boxElement(className, [x1, y1, x2, y2], [left, top, right, bottom] = [0, 0, 0, 0]) {
  const [width, height] = [x2 - x1, y2 - y1], percent = (length, axis) => `${(100 * length) / view.size[axis]}%`;
  const element = make("div", className);
  Object.assign(element.style, {
    left: percent(x1 - left * width, 0), top: percent(y1 - top * height, 1),
    width: percent(width * (1 + left + right), 0), height: percent(height * (1 + top + bottom), 1),
  });
  return element;
}

function draw() {
  const { file } = view, picture = $("picture"), address = addressOf(file, view.still);
  if (picture.getAttribute("src") !== address) picture.src = address;
  view.size = picture.complete && picture.naturalWidth ? (file.size ?? [picture.naturalWidth, picture.naturalHeight]) : null;
  $("sheet").style.visibility = view.size ? "" : "hidden";
  describe(picture.complete && !view.size);
  if (!view.size) return;
  const fit = Math.min(($("stage").offsetWidth - 2) / view.size[0], ($("stage").offsetHeight - 2) / view.size[1]);
  const [width, height] = view.size.map((side) => `${side * fit * view.zoom}px`);
  Object.assign($("sheet").style, { width, height });
  const shown = liveTracks(file).map((track) => [track, boxAt(track, now())]).filter(([, box]) => box);
  const painted = isPainted(file) && !view.original ? shown.filter(([track]) => !isKept(track)) : [];
  $("boxes").replaceChildren(
    ...painted.map(([, box]) => boxElement(release.mask.round ? "paint round" : "paint", box, release.mask.sides)),
    ...file.near.map((near) => Object.assign(boxElement("box near", near), { near })),
    ...shown.map(([track, box]) => Object.assign(boxElement(`box ${toneOf(track)}${track === view.chosen ? " chosen" : ""}`, box), { track })),
  );
}

function describe(missing) {
  const { file } = view, done = release.files.filter((one) => one.checked).length;
  const sampled = orders.sample.findIndex((one) => !one.checked);
  const cleared = least && release.files.reduce((sum, one) => sum + one.tracks.length - liveTracks(one).length, 0);
  const empty = !liveTracks(file).length && !file.checked && (!file.output || file.tracks.length || file.edited);
  $("place").textContent = `${queue().indexOf(file) + 1} of ${queue().length}${now() === null ? "" : `, at ${now().toFixed(2)} s`}`;
  $("name").textContent = file.name;
  $("note").textContent = missing ? "This file cannot be shown. Has it been moved?"
    : empty ? `Held back${file.note && `: ${file.note}`}. Draw its faces, or mark it checked if it has none.`
    : file.output ? file.note : `Held back: ${file.note}`;
  $("progress").textContent = `${done} of ${release.files.length} checked; ${sampled < 0 ? orders.sample.length : sampled} in the random sample.`;
  $("cleared").textContent = `${least.toFixed(2)} (${cleared} boxes)`;
  $("least").value = least;
  $("checked").ariaPressed = file.checked;
  $("original").ariaPressed = view.original;
  document.body.classList.toggle("video", file.stills.length > 0);
  $("tracks").replaceChildren(...(file.stills.length ? liveTracks(file).map(trackElement) : []));
}

// A track's best frame, and the moments where it starts, ends, or went unseen for a while.
function trackElement(track) {
  const { file } = view, { keys } = track, seen = keys.filter((key) => key[5] !== null);
  const best = seen.reduce((a, b) => (b[5] > a[5] ? b : a), seen[0] ?? keys[0]);
  const gaps = keys.slice(1, -1).filter((key) => seen.length && key[5] === null).map((key) => ["gap", key[0]]);
  const distance = (still, time) => Math.abs(file.stills[still][0] - time) + 1e3 * !boxAt(track, file.stills[still][0]);
  const nearest = (time) => file.stills.reduce((found, _, still) => (distance(still, time) < distance(found, time) ? still : found), 0);
  const moments = make("div", "");
  for (const [word, time] of [["best", best[0]], ["start", keys[0][0]], ...gaps, ["end", keys.at(-1)[0]]]) {
    const onclick = () => { show(file, nearest(time), track); $("stage").focus(); };
    moments.append(Object.assign(make("button", "", `${word} ${time.toFixed(1)} s`), { onclick }));
  }
  const [time, src] = file.stills[nearest(best[0])], [x1, y1, x2, y2] = boxAt(track, time) ?? best.slice(1);
  const scale = 44 / Math.max(x2 - x1, y2 - y1), image = Object.assign(new Image(), { loading: "lazy", alt: "", src });
  Object.assign(image.style, { width: `${file.size[0] * scale}px`, left: `${28 - (scale * (x1 + x2)) / 2}px`, top: `${28 - (scale * (y1 + y2)) / 2}px` });
  const face = make("div", "face"), item = make("li", `${toneOf(track)}${track === view.chosen ? " chosen" : ""}`);
  face.append(image);
  item.append(face, moments);
  return item;
}

function pointAt(clientX, clientY) {
  const sheet = $("sheet").getBoundingClientRect();
  return [((clientX - sheet.left) / sheet.width) * view.size[0], ((clientY - sheet.top) / sheet.height) * view.size[1]];
}

function middle() {
  const stage = $("stage").getBoundingClientRect();
  return [stage.left + stage.width / 2, stage.top + stage.height / 2];
}

// At least three pixels wide, and partly in the picture.
function proper([ax, ay, bx, by]) {
  const span = (a, b, length) => {
    const low = Math.min(a, b, length - 3);
    return [low, Math.max(a, b, low + 3, 3)];
  };
  const [[x1, x2], [y1, y2]] = [span(ax, bx, view.size[0]), span(ay, by, view.size[1])];
  return [x1, y1, x2, y2];
}

function zoom(times, [x, y] = middle()) {
  if (!view.size) return;
  const before = pointAt(x, y);
  view.zoom = Math.min(40, Math.max(1, view.zoom * times));
  draw();
  const after = pointAt(x, y), scale = $("sheet").offsetWidth / view.size[0];
  $("stage").scrollBy((before[0] - after[0]) * scale, (before[1] - after[1]) * scale);
}

function edit(alter) {
  try {
    change(view.file, alter);
  } catch (error) {
    if (error.name !== "QuotaExceededError") throw error;
    alert("The browser can remember no more edits. Save boxes.csv now, and run redact with it.");
  }
  draw();
}

const withChosen = (alter) => () => view.chosen && edit(() => alter(view.chosen));
const reveal = () => document.querySelector(".box.chosen")?.scrollIntoView({ block: "nearest", inline: "nearest" });

function cover(near) {
  edit(() => { view.chosen = addTrack(view.file, now(), near); view.file.near = view.file.near.filter((one) => one !== near); });
}

const actions = {
  n: () => step(1),
  p: () => step(-1),
  c: () => { if (view.size && view.still >= view.file.stills.length - 1) edit(() => markChecked(view.file)); step(1); },
  u: () => edit(() => { view.file.checked = false; }),
  o: () => { view.original = !view.original; draw(); },
  a: () => view.file.near.length && cover(view.file.near[0]),
  b: () => {
    const shown = liveTracks(view.file).filter((track) => boxAt(track, now()));
    view.chosen = shown[(shown.indexOf(view.chosen) + 1) % shown.length] ?? null;
    draw();
    reveal();
  },
  d: () => {
    if (!view.size) return;
    const [x, y] = pointAt(...middle()), half = Math.min(...view.size) / 16 / view.zoom;
    edit(() => { view.chosen = addTrack(view.file, now(), proper([x - half, y - half, x + half, y + half])); });
  },
  k: withChosen((track) => { track.keep = isKept(track) ? "no" : "yes"; }),
  Delete: withChosen((track) => { view.file.tracks = view.file.tracks.filter((one) => one !== track); view.chosen = null; }),
  "[": withChosen((track) => now() !== null && extend(track, -1)),
  "]": withChosen((track) => now() !== null && extend(track, 1)),
  z: () => { const file = undos.pop()?.() ?? view.file; show(file, file === view.file ? view.still : 0); },
  s: () => Object.assign(make("a", ""), { download: "boxes.csv", href: URL.createObjectURL(new Blob([table()], { type: "text/csv" })) }).click(),
  "+": () => zoom(1.5),
  "-": () => zoom(1 / 1.5),
  Escape: () => { view.chosen = null; draw(); },
};
Object.assign(actions, { Backspace: actions.Delete, "=": actions["+"] });

function arrow(event, across, down) {
  const box = view.chosen && view.size && boxAt(view.chosen, now());
  if (event.ctrlKey || event.metaKey || (!box && down)) return $("stage").scrollBy(120 * across, 120 * down);
  if (!box) return step(across);
  const by = Math.max(1, Math.min(...view.size) / 100 / view.zoom), moves = !event.shiftKey;
  edit(() => place(view.chosen, now(), proper(box.map((x, i) => x + by * (i % 2 ? down : across) * (i > 1 || moves)))));
  reveal();
}

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select")) return ["Escape", "Enter"].includes(event.key) && $("stage").focus();
  const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const browsers = (event.metaKey || (event.ctrlKey && !event.altKey)) && !"zs".includes(key);
  if (!direction && (browsers || !actions[key])) return;
  event.preventDefault();
  if (direction) arrow(event, ...direction);
  else actions[key]();
});

$("sheet").onpointerdown = (down) => {
  if (down.button || !view.size) return;
  if (down.target.near) return cover(down.target.near);
  const start = pointAt(down.clientX, down.clientY), corner = down.target.getBoundingClientRect();
  let track = down.target.track, moved = false;
  const box = track && boxAt(track, now()), sizes = !track || (down.clientX > corner.right - 8 && down.clientY > corner.bottom - 8);
  view.chosen = track ?? null;
  draw();
  onpointermove = (event) => {
    if (!view.size || (!moved && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < 4)) return;
    const point = pointAt(event.clientX, event.clientY);
    const next = proper(sizes ? [...(box ?? start).slice(0, 2), ...point] : box.map((x, i) => x + point[i % 2] - start[i % 2]));
    if (!moved) edit(() => (track ? place(track, now(), next) : (track = view.chosen = addTrack(view.file, now(), next))));
    moved = true;
    for (const time of box ? [now()] : track.keys.map((key) => key[0])) place(track, time, next);
    draw();
  };
  onpointerup = () => { onpointermove = onpointerup = null; if (moved) remember(view.file); };
};

$("stage").addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 300), [event.clientX, event.clientY]);
}, { passive: false });
for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => actions[button.dataset.key]();
$("least").oninput = () => {
  const before = least;
  if (!view.sliding) undos.push(() => setLeast(before));
  view.sliding = true;
  setLeast(Number($("least").value));
  draw();
};
$("least").onchange = () => { view.sliding = false; };
$("order").onchange = () => show(queue().find((file) => !file.checked) ?? queue()[0]);
$("find").oninput = () => {
  const wanted = $("find").value.toLowerCase();
  show(queue().find((file) => `${file.name}\n${file.released}`.toLowerCase().includes(wanted)));
};
$("picture").onload = $("picture").onerror = onresize = draw;
show(queue()[0]);
$("stage").focus();
