// Draws a sandbox's screen, and sends back what the keyboard and the mouse do.
import type { FromScreenPage, ScreenFrame, ToScreenPage } from '../../extension/client/screen-view';
import { forwardKeyboard } from './keyboard';
import { forwardPointer } from './pointer';

const editor = acquireVsCodeApi();
const send = (message: FromScreenPage) => editor.postMessage(message);

const add = <Tag extends keyof HTMLElementTagNameMap>(tag: Tag, parent = document.body) =>
  parent.appendChild(document.createElement(tag));
const canvas = add('canvas');
/** Unseen. Only a text field gets dead keys and input methods. */
const field = add('textarea');
const notice = add('aside');
const [words, button] = [add('p', notice), add('button', notice)];

field.ariaLabel = "The sandbox's screen. What you type goes there. F1 opens the Command Palette.";
words.role = 'status';
button.onclick = () => send({ kind: 'button' });
const focus = () => (notice.hidden || button.hidden ? field : button).focus({ preventScroll: true });

async function draw({ width, height, x, y, png }: ScreenFrame): Promise<void> {
  const part = await createImageBitmap(new Blob([png as Uint8Array<ArrayBuffer>], { type: 'image/png' }));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.getContext('2d')?.drawImage(part, x, y);
  part.close();
  send({ kind: 'shown' });
}

async function show(message: ToScreenPage): Promise<void> {
  if (message.kind === 'frame') await draw(message);
  else {
    words.textContent = message.text;
    button.textContent = message.button ?? '';
    button.hidden = message.button === undefined;
  }
  notice.hidden = message.kind === 'frame';
  if (notice.hidden && document.hasFocus()) focus();
}

// In order, or a frame that was slow to decode would hide the notice that followed it.
let showing = show({ kind: 'notice', text: 'Connecting…' });
addEventListener('message', ({ data }: MessageEvent<ToScreenPage>) => {
  const next = () => show(data);
  showing = showing.then(next, next);
});
addEventListener('focus', focus);
canvas.addEventListener('pointerdown', focus);
forwardKeyboard(field, send);
forwardPointer(canvas, send);
send({ kind: 'ready' });
