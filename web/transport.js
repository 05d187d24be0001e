import { fill, h, icon, iconButton, percent, select } from "./dom.js";
import * as format from "./format.js";
import { cutsBackground } from "./ruler.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 8];
/** For a dataset that states no rate. */
const ASSUMED_FPS = 10;
const MOST_TASK_MARKS = 100;

const HINTS = [
  ["Space", "play"],
  ["← →", "step"],
  ["Shift", "ten steps"],
  ["− +", "speed"],
  ["[ ]", "zoom"],
  ["P N", "episode"],
  ["X", "drop"],
];

/** The controls of a Player, as an element and as actions by key. */
export function transport(app, player, tasks, labels, signal) {
  const { fps } = app.catalogue.dataset;
  const setSpeed = (speed) => {
    speeds.value = app.speed = Number(speed ?? app.speed);
    player.rate = (fps ?? ASSUMED_FPS) * app.speed;
  };
  const shiftSpeed = (by) => () => setSpeed(SPEEDS[SPEEDS.indexOf(app.speed) + by]);
  const speedLabel = (speed) => (fps ? `${speed}×` : `${speed * ASSUMED_FPS} steps/s`);
  const speeds = select(
    "Speed",
    SPEEDS.map((speed) => [speed, speedLabel(speed)]),
    app.speed,
    setSpeed,
  );
  setSpeed();

  const play = h("button.square.primary", { title: "Play or pause (Space)", onclick: () => player.toggle() });
  const seek = () => player.seek(slider.valueAsNumber);
  const slider = h("input", { type: "range", max: player.last, value: 0, ariaLabel: "Step", oninput: seek });
  const share = (step) => percent(step / Math.max(player.last, 1));
  const taskMark = ({ step, text }) => h("i", { title: text, style: { left: share(step) } });
  const position = h("span.position", { style: { "--digits": `${player.last}`.length } });

  const update = () => {
    const { wanted, last, isPlaying } = player;
    slider.value = wanted;
    slider.style.setProperty("--share", share(wanted));
    const label = isPlaying ? "Pause" : "Play";
    if (play.ariaLabel !== label) fill(play, icon(label.toLowerCase())).ariaLabel = label;
    const time = fps && h("span.note.time", `${(wanted / fps).toFixed(2)} s`);
    fill(position, h("b", wanted), h("span.note", `/ ${format.count(last)}`), time);
  };
  player.addEventListener("change", update);

  const cuts = h(".cuts");
  const showCuts = () => {
    cuts.style.background = cutsBackground(labels.pieces, player.last + 1, (step) => step / Math.max(player.last, 1));
  };
  app.marks.addEventListener("change", showCuts, { signal });
  showCuts();

  const element = h(
    ".transport",
    iconButton("back", "Previous step (←)", () => player.stepBy(-1)),
    play,
    iconButton("forward", "Next step (→)", () => player.stepBy(1)),
    h(".timeline", cuts, slider, h(".task-marks", tasks.slice(1, MOST_TASK_MARKS).map(taskMark))),
    position,
    speeds,
    h(
      "p.hints",
      HINTS.map(([key, action]) => h("span", h("kbd", key), action)),
    ),
  );
  const keys = {
    " ": () => player.toggle(),
    ArrowLeft: ({ shiftKey }) => player.stepBy(shiftKey ? -10 : -1),
    ArrowRight: ({ shiftKey }) => player.stepBy(shiftKey ? 10 : 1),
    Home: () => player.stepBy(-Infinity),
    End: () => player.stepBy(Infinity),
    "-": shiftSpeed(-1),
    "+": shiftSpeed(1),
    "=": shiftSpeed(1),
  };
  return { element, keys };
}
