/** Runs `actions[key](event)`, but not while the user types or a dialog is open. Letters are in lower case. */
export function listenToKeys(actions, signal) {
  const onKey = (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    // Some keyboards need AltGr for brackets, which Windows reports as Control and Alt.
    const isModified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    const action = actions[isModified ? `Control+${key}` : key];
    if (!action || event.target.closest("dialog, input[type=text], input[type=search]")) return;
    event.preventDefault();
    // Letters mark and turn pages, which a key that is held down must not do again and again.
    if (!event.repeat || !/^[a-z]$/.test(key)) action(event);
  };
  addEventListener("keydown", onKey, { signal });
}
