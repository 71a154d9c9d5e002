// The boxes and what is done to them. A track's keyframes are [seconds, x1, y1, x2, y2, score];
// a picture's box is a track with one keyframe and no time.
"use strict";
/* global release */
/* exported change, setLeast, isKept, boxAt, addTrack, extend, markChecked, orders, table */

const EXTENSION = 0.5; // seconds
const undos = [];

// An edit is kept for as long as the file and the boxes that it was made on stay the same.
for (const file of release.files) file.base = JSON.stringify([file.stated, file.version, file.checked, file.tracks]);
const storageKey = (file) => `faceaudit ${release.id} ${file.cell}`;
const hash = (text) => { let sum = 0; for (let i = 0; i < text.length; i++) sum = (sum * 31 + text.charCodeAt(i)) | 0; return sum; };
const stored = { ...localStorage };
for (const file of release.files) {
  const edit = JSON.parse(stored[storageKey(file)] ?? "null");
  if (edit?.base === hash(file.base)) Object.assign(file, edit.state);
  else if (edit) localStorage.removeItem(storageKey(file));
}
const leastKey = `faceaudit least ${hash(release.files.map((file) => file.base).join())}`;
let least = Number(stored[leastKey] ?? 0);

const stateOf = ({ tracks, checked, near, edited }) => ({ tracks, checked, near, edited });

function remember(file) {
  const state = stateOf(file);
  if (!file.edited) delete state.tracks;
  localStorage.setItem(storageKey(file), JSON.stringify({ base: hash(file.base), state }));
}

function change(file, alter) {
  const before = structuredClone(stateOf(file)), tracks = JSON.stringify(file.tracks);
  undos.push(() => { Object.assign(file, before); remember(file); return file; });
  alter();
  file.edited ||= JSON.stringify(file.tracks) !== tracks;
  remember(file);
}

function setLeast(score) {
  localStorage.setItem(leastKey, (least = score));
}

// Null for a box that somebody drew.
const scoreOf = (track) => track.keys.reduce((best, key) => (key[5] === null ? best : Math.max(best, key[5])), null);
// The slider spares what somebody has touched or checked.
const isCleared = (file, track) => !file.checked && !track.touched && !track.keep && (scoreOf(track) ?? 1) < least;
const liveTracks = (file) => file.tracks.filter((track) => !isCleared(file, track));
const isKept = (track) => track.keep === "yes" || track.keep === "matched";
const isDoubtful = (track) => (scoreOf(track) ?? 1) < 0.5;

function boxAt({ keys }, time) {
  if (time === null) return keys[0].slice(1, 5);
  const next = keys.findIndex((key) => key[0] >= time - 0.001);
  if (next < 0 || (next === 0 && keys[0][0] > time + 0.001)) return null;
  const [a, b] = [keys[Math.max(next - 1, 0)], keys[next]], share = next ? (time - a[0]) / (b[0] - a[0]) : 0;
  return [1, 2, 3, 4].map((i) => a[i] + share * (b[i] - a[i]));
}

function place(track, time, box) {
  const old = track.keys.find((key) => key[0] === time);
  if (old) old.splice(1, 4, ...box);
  else track.keys = [...track.keys, [time, ...box, null]].sort((a, b) => a[0] - b[0]);
  track.touched = true;
}

function addTrack(file, time, box) {
  const times = time === null ? [null] : [...new Set([Math.max(0, time - 2 * EXTENSION), time, time + 2 * EXTENSION])];
  const track = { kind: "face", keep: "", person: "", keys: times.map((when) => [when, ...box, null]) };
  file.tracks.push(track);
  return track;
}

function extend(track, direction) {
  const [time, ...rest] = track.keys.at(direction < 0 ? 0 : -1);
  place(track, Math.max(0, time + direction * EXTENSION), rest.slice(0, 4));
}

function markChecked(file) {
  file.tracks = liveTracks(file); // as the reviewer saw them
  file.checked = true;
}

function doubt(file) {
  const unsure = file.tracks.filter(isDoubtful).length, kept = file.tracks.some((track) => track.keep === "matched");
  return -1e6 * file.checked + 1e5 * !file.output + 1e4 * !!file.note + 1e3 * kept + 20 * file.near.length + unsure;
}

// Nobody chooses a file's hash, so their order is a random one, and the audit can tell how far it was followed.
const orders = {
  doubt: release.files.map((file) => [doubt(file), file]).sort((a, b) => b[0] - a[0]).map((pair) => pair[1]),
  sample: release.files.filter((file) => file.output).sort((a, b) => (a.version < b.version ? -1 : 1)),
};

function table() {
  const cell = (given) => {
    const text = String(given ?? "").replace(/^(?=[=@\t\r]|[+-](?![\d.]+(e[+-]?\d+)?$))/, "'"); // no formulas
    return /[",\n\r]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const rows = [release.columns];
  for (const file of release.files) {
    const note = [release.reviewed, file.note].filter(Boolean).join("; ");
    const shared = { file: file.cell, note, fingerprint: file.checked ? file.version : file.stated, checked: file.checked ? "yes" : "" };
    const found = liveTracks(file).flatMap(({ keys, keep, person, kind }, index) =>
      keys.map(([time, x1, y1, x2, y2, score]) => ({
        x1: Math.floor(x1), y1: Math.floor(y1), x2: Math.ceil(x2), y2: Math.ceil(y2), score: score?.toFixed(2), keep, person, kind,
        track: time === null ? "" : index, seconds: time?.toFixed(3),
      })));
    // With no box left, a picture is released only on somebody's word that it shows no face.
    const empty = { x1: file.checked || (file.output && !file.tracks.length && !file.edited) ? "none" : "" };
    for (const row of found.length ? found : [empty]) rows.push(release.columns.map((name) => ({ ...shared, ...row })[name]));
  }
  return rows.map((row) => row.map(cell).join(",")).join("\n") + "\n";
}
