import { setTimeout as sleep } from 'node:timers/promises';
import { keysOfChord } from '../../../client/keysyms';
import { type Action, type ActResult, refuseAction, type ScreenSize } from '../../../client/screen';
import { messageOf } from '../../../sandbox/errors';
import { untilCancelled } from '../../../sandbox/waiting';
import type { ScreenConnection } from './connection';

const BUTTONS = { left: 1, middle: 2, right: 4 };
const WHEEL = { up: 8, down: 16, left: 32, right: 64 };
/** Toolkits take a jump for no drag at all. */
const DRAG_STEPS = 10;
const DRAG_STEP_MS = 15;

export interface ActOptions {
  observe?: boolean;
  signal: AbortSignal;
  onAction?: (index: number) => void;
}

/** Throws only before the first action. */
export async function act(
  screen: ScreenConnection,
  actions: Action[],
  options: ActOptions,
): Promise<ActResult> {
  const { signal } = options;
  // A program may have resized the screen since we last looked.
  await screen.rfb.refresh();
  for (const [index, action] of actions.entries()) checkPoints(action, index, screen.rfb.size);
  let completed = 0;
  try {
    for (const action of actions) {
      signal.throwIfAborted();
      options.onAction?.(completed);
      await perform(screen, action, signal);
      await screen.rfb.sync();
      completed++;
    }
    if (!options.observe) return { completed };
    await screen.settle();
    return { completed, picture: await screen.observe() };
  } catch (error) {
    return { completed, error: messageOf(error) };
  }
}

function checkPoints(action: Action, index: number, { width, height }: ScreenSize): void {
  const points = [
    ...('x' in action ? [action] : []),
    ...('toX' in action ? [{ x: action.toX, y: action.toY }] : []),
  ];
  const outside = points.find(({ x, y }) => x >= width || y >= height);
  if (outside)
    throw refuseAction(index, `${outside.x},${outside.y} is not on the screen of ${width}x${height}`);
}

async function perform(screen: ScreenConnection, action: Action, signal: AbortSignal): Promise<void> {
  const { rfb } = screen;
  const click = ({ x, y }: { x: number; y: number }, button: number, times: number) => {
    rfb.pointer(x, y, 0);
    for (let time = 0; time < times; time++) for (const buttons of [button, 0]) rfb.pointer(x, y, buttons);
  };
  switch (action.action) {
    case 'move':
      return rfb.pointer(action.x, action.y, 0);
    case 'click':
      click(action, BUTTONS[action.button], action.count);
      return screen.deliverClick();
    case 'scroll':
      return click(action, WHEEL[action.direction], action.steps);
    case 'drag': {
      const { x, y, toX, toY } = action;
      const along = (from: number, to: number, step: number) =>
        Math.round(from + ((to - from) * step) / DRAG_STEPS);
      rfb.pointer(x, y, 0);
      for (let step = 0; step <= DRAG_STEPS; step++) {
        rfb.pointer(along(x, toX, step), along(y, toY, step), BUTTONS[action.button]);
        await (step === 0 ? screen.deliverClick() : sleep(DRAG_STEP_MS));
      }
      return rfb.pointer(toX, toY, 0);
    }
    case 'type':
      return screen.type(action.text, signal);
    case 'key':
      return screen.press(keysOfChord(action.keys));
    case 'clipboard':
      return rfb.setClipboard(action.text);
    case 'wait':
      return untilCancelled(sleep(action.ms, undefined, { signal }), signal);
  }
}
