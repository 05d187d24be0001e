// Which action goes with which state, joint by joint, and in what groups they are shown.

/** More lines than colours cannot be told apart in one plot. */
const MOST_LINES = 10;

const isNamed = (label) => label !== "" && !label.startsWith("[");
const lastWord = ({ name }) => name.split(/[./]/).at(-1).replace(/s$/, "");
const partOf = ({ parts }, element) => parts.find(({ first, end }) => first <= element && element < end);

/** For each element of the action, the state's that it commands, or -1. */
function counterparts(action, state, isOnlyState) {
  const byPart = action.labels.map((_, element) => {
    const own = partOf(action, element);
    const other =
      own && state.parts.find(({ name, first, end }) => name === own.name && end - first === own.end - own.first);
    return other ? other.first + element - own.first : -1;
  });
  if (byPart.some((element) => element >= 0)) return byPart;
  const isOnly = (label, { labels }) => labels.indexOf(label) === labels.lastIndexOf(label);
  const byName = action.labels.map((label) =>
    isNamed(label) && isOnly(label, action) && isOnly(label, state) ? state.labels.indexOf(label) : -1,
  );
  if (byName.some((element) => element >= 0)) return byName;
  const isMain = isOnlyState || /(state|qpos)s?$/.test(state.name);
  const areKin = lastWord(action) === lastWord(state) || (lastWord(action) === "action" && isMain);
  return action.labels.map((_, element) => (areKin && action.labels.length === state.labels.length ? element : -1));
}

/** By the parts that modality.json names, else by role if the roles differ. */
function grouped(joints) {
  const nameOf = (joint) => {
    const lines = [joint.action, joint.state].filter(Boolean);
    const part = lines.map(({ feature, element }) => partOf(feature, element)).find(Boolean);
    const [{ feature, element }] = lines;
    return part?.name ?? (new Set(feature.roles).size > 1 ? feature.roles[element] : "");
  };
  return [...Map.groupBy(joints, nameOf)].map(([name, members]) => ({ name, joints: members }));
}

/**
 * The plotted features in their order, each as `{ feature }` for one plot, or with others as `{ features, groups }`.
 * A joint of a group has an `action`, a `state` or both, each a feature's element.
 */
export function arrangePlots(features) {
  const states = features.filter(({ side }) => side === "state");
  const shown = new Set();
  const alone = (feature, elements) =>
    elements.map((element) => ({ [feature.side === "action" ? "action" : "state"]: { feature, element } }));
  return features.flatMap((feature) => {
    if (shown.has(feature)) return [];
    const [best] = (feature.side === "action" ? states : [])
      .map((state) => ({ state, elements: counterparts(feature, state, states.length === 1) }))
      .map((pair) => ({ ...pair, count: pair.elements.filter((element) => element >= 0).length }))
      .sort(
        (a, b) =>
          b.count - a.count || (lastWord(b.state) === lastWord(feature)) - (lastWord(a.state) === lastWord(feature)),
      );
    if (!best?.count) {
      const isWide = feature.labels.length > MOST_LINES || feature.parts.length > 1;
      return isWide
        ? { features: [feature], groups: grouped(alone(feature, [...feature.labels.keys()])) }
        : { feature };
    }
    const { state, elements } = best;
    const joints = elements.map((other, element) => ({
      action: { feature, element },
      state: other >= 0 && { feature: state, element: other },
    }));
    if (!shown.has(state))
      joints.push(
        ...alone(
          state,
          [...state.labels.keys()].filter((i) => !elements.includes(i)),
        ),
      );
    shown.add(state);
    return { features: [feature, state], groups: grouped(joints) };
  });
}
