// An episode at a glance: a picture that follows the pointer through time or, without a camera, its first plot.

import { decodeStill, getNumbers, getPieces } from "./api.js";
import { drawLine, extentOf, seriesOf } from "./chart.js";
import { h } from "./dom.js";
import { cameraName } from "./format.js";
import { colourOf } from "./plot.js";

/** A browser has six connections, and opening an episode must not wait for them. */
const lanes = Array(3).fill(Promise.resolve());
const MOMENTS = 12;
const PLOTTED_STEPS = 4096;
/** In levels of 255: the deviation below which a picture shows nothing, and the mean below which that is black. */
const BLANK_DEVIATION = 3;
const BLACK_MEAN = 24;

function enqueue(job) {
  lanes.push(lanes.shift().then(job));
}

async function drawPicture(canvas, request, signal) {
  const picture = await decodeStill((await getPieces("thumbnail", request, signal))[0]);
  Object.assign(canvas, { width: picture.width, height: picture.height });
  canvas.getContext("2d").drawImage(picture, 0, 0);
  picture.close();
}

async function drawPlot(canvas, request, elements, signal) {
  const values = await getNumbers("numbers", { ...request, first: 0, count: PLOTTED_STEPS }, signal);
  Object.assign(canvas, { width: 480, height: 360 });
  const box = { left: 24, top: 40, width: 432, height: 280 };
  const [steps, extent] = [{ from: 0, to: Math.max(values.length / elements - 1, 1) }, extentOf(values)];
  seriesOf(values, elements).forEach((line, i) =>
    drawLine(canvas.getContext("2d"), box, line, steps, extent, colourOf(i), 3),
  );
}

/** "black" or "blank" for a picture of one colour, else "". It is judged small, which evens out a sensor's noise. */
function blanknessOf(canvas) {
  const context = new OffscreenCanvas(32, 24).getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  context.drawImage(canvas, 0, 0, 32, 24);
  const channels = seriesOf(context.getImageData(0, 0, 32, 24).data, 4).slice(0, 3);
  const meanOf = (values) => values.reduce((sum, value) => sum + value) / values.length;
  const means = channels.map(meanOf);
  const isFlat = (values, i) => meanOf(values.map((value) => (value - means[i]) ** 2)) < BLANK_DEVIATION ** 2;
  return !channels.every(isFlat) ? "" : Math.max(...means) < BLACK_MEAN ? "black" : "blank";
}

/** What is wrong with the picture on `canvas`, or "". If anything is, it looks at the episode's ends too. */
async function sightOf(canvas, feature, request, signal) {
  const word = blanknessOf(canvas);
  if (!word) return "";
  const other = h("canvas");
  for (const percent of [0, 100]) {
    await drawPicture(other, { ...request, percent }, signal);
    if (!blanknessOf(other)) return `partly ${word}: ${cameraName(feature)}`;
  }
  return `${word}: ${cameraName(feature)}`;
}

/** It shows the first of `features` (cameras, or a plotted one) that can be read. `onSight` hears what is amiss. */
export function thumbnail(episode, features, signal, onSight = null) {
  const canvas = h("canvas", { width: 0, height: 0 });
  const element = h(".thumbnail", canvas);
  if (features.length === 0) return element;
  let choice = 0;
  let wanted = 50;
  let shown = null;
  let isQueued = false;

  const update = async () => {
    const feature = features[choice];
    const request = { episode: episode.position, feature: feature.position };
    try {
      while (shown !== wanted) {
        shown = wanted;
        if (feature.display === "camera") await drawPicture(canvas, { ...request, percent: shown }, signal);
        else await drawPlot(canvas, request, feature.labels.length, signal);
        if (feature.display !== "camera" || !onSight) continue;
        const sight = await sightOf(canvas, feature, request, signal);
        if (sight) onSight(sight);
        onSight = null;
      }
      isQueued = false;
    } catch (error) {
      if (canvas.width) return void (isQueued = false); // Only this moment is damaged.
      shown = null;
      if (++choice < features.length) return update();
      element.append(h("span.note", { title: error.message }, "No picture"));
    }
  };
  const show = (percent) => {
    wanted = percent;
    if (!isQueued) enqueue(update);
    isQueued = true;
  };

  const observer = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && show(wanted), {
    rootMargin: "300px",
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  if (features[0].display === "camera") {
    element.onpointermove = ({ offsetX }) => {
      const moment = Math.round((MOMENTS * Math.max(offsetX, 0)) / element.clientWidth);
      show(Math.min(Math.round((100 * moment) / MOMENTS), 100));
    };
    element.onpointerleave = () => show(50);
  }
  return element;
}

/** The cameras that thumbnails can show, colour first; else the first plotted feature. */
export function thumbnailFeatures(catalogue) {
  const cameras = catalogue.shownAs("camera").sort((a, b) => (a.kind === "depth") - (b.kind === "depth"));
  return cameras.length ? cameras : catalogue.shownAs("plot").slice(0, 1);
}

/** The proportions for a feature's thumbnails, within reason. */
export function thumbnailAspect(feature) {
  const [height, width] = feature?.display === "camera" ? feature.shape : [];
  return height > 0 && width > 0 ? Math.min(Math.max(width / height, 1), 2) : 4 / 3;
}
