/** A program that has left this many bytes of answers unread gets no more, until it has caught up. */
export const MAX_UNREAD_ANSWERS = 64 * 1024;

/** Reports of the device, the cursor, a mode, the window and the focus, and DCS and OSC strings. */
// eslint-disable-next-line no-control-regex -- escape sequences are what it looks for
const ANSWERS = /^(?:\x1b\[[?>]?[\d;]*(?:[cnRtIO]|\$y)|\x1b\[\?\d+u|\x1b[P\]][^\x07\x1b]*(?:\x07|\x1b\\))+$/;

/** Whether this input is what a terminal sends by itself when a program asks, and so nothing that was typed. */
export function isTerminalAnswer(input: Uint8Array): boolean {
  const isCandidate = input[0] === 0x1b && input.length <= MAX_UNREAD_ANSWERS;
  return isCandidate && ANSWERS.test(Buffer.from(input).toString('latin1'));
}
