// Keys go as the characters that the user's own layout gives, so the sandbox need not know that layout.
import type { ViewerInput } from '../../extension/client/screen-view';

const IS_MAC = navigator.userAgent.includes('Mac');
/** They only change the characters that follow. */
const LOCAL_KEYS = ['AltGraph', 'CapsLock', 'NumLock', 'Dead', 'Process', 'Unidentified'];

export function forwardKeyboard(field: HTMLTextAreaElement, send: (input: ViewerInput) => void): void {
  /** By the physical key, which may give another character by the time that it is released. */
  const held = new Map<string, string>();
  const release = (code: string) => {
    const key = held.get(code);
    if (key !== undefined) send({ kind: 'key', key, down: false });
    held.delete(code);
  };
  const releaseAll = (which: (key: string) => boolean = () => true) => {
    for (const [code, key] of held) if (which(key)) release(code);
  };

  field.addEventListener('keydown', (event) => {
    // VS Code acts on whatever reaches the window, so only its palette is left to it.
    if (opensPalette(event)) return releaseAll();
    event.stopPropagation();
    if (event.isComposing || LOCAL_KEYS.includes(event.key)) return;
    event.preventDefault();
    // Windows reports AltGr as Ctrl and Alt, and a Mac's Option makes characters too.
    const isCharacter = [...event.key].length === 1;
    if (isCharacter && (event.getModifierState('AltGraph') || (IS_MAC && event.altKey)))
      releaseAll((key) => key === 'Control' || key === 'Alt');
    const key = keyOf(event);
    release(event.code);
    held.set(event.code, key);
    send({ kind: 'key', key, down: true });
    // A Mac tells of no release while Command is down.
    if (IS_MAC && event.metaKey && isCharacter) release(event.code);
  });
  field.addEventListener('keyup', (event) => {
    event.stopPropagation();
    release(event.code);
  });
  field.addEventListener('blur', () => releaseAll());

  const sendText = () => {
    if (field.value) send({ kind: 'text', text: field.value });
    field.value = '';
  };
  field.addEventListener('compositionend', sendText);
  field.addEventListener('input', (event) => {
    if (!event.isComposing) sendText();
  });
  // The user's clipboard goes in only by its command.
  for (const type of ['paste', 'drop']) field.addEventListener(type, (event) => event.preventDefault());
}

function keyOf({ key, code, ctrlKey, metaKey, altKey, shiftKey }: KeyboardEvent): string {
  // Command does on a Mac what Ctrl does in the sandbox.
  if (IS_MAC && key === 'Meta') return 'Control';
  // Programs know their shortcuts only by Latin letters, also where the layout is Russian or Greek.
  const isShortcut = (ctrlKey || metaKey) && !altKey && /^(?!\p{Script=Latin})\p{L}$/u.test(key);
  const letter = isShortcut ? /^Key([A-Z])$/.exec(code)?.[1] : undefined;
  return (shiftKey ? letter : letter?.toLowerCase()) ?? key;
}

function opensPalette({ key, shiftKey, ctrlKey, metaKey }: KeyboardEvent): boolean {
  return key === 'F1' || (key.toLowerCase() === 'p' && shiftKey && (IS_MAC ? metaKey : ctrlKey));
}
