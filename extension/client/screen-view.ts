// What passes between the service and the page that shows a screen. The page takes these types, so nothing is imported.

/** A part of the screen that has changed. The next is sent once this one was `shown`. */
export interface ScreenFrame {
  kind: 'frame';
  /** Of the whole screen. */
  width: number;
  height: number;
  x: number;
  y: number;
  png: Uint8Array;
}

export type ViewerInput =
  | { kind: 'shown' }
  /** A character, or a browser's name for a key. */
  | { kind: 'key'; key: string; down: boolean }
  /** What an input method has composed. */
  | { kind: 'text'; text: string }
  /** A bit for each button that is down: left, middle, right, then the wheel's up, down, left and right. */
  | { kind: 'pointer'; x: number; y: number; buttons: number };

/** Why the screen is not live, and the title of a button that would mend that. */
export interface ScreenNotice {
  kind: 'notice';
  text: string;
  button?: string;
}

export type ToScreenPage = ScreenFrame | ScreenNotice;
export type FromScreenPage = ViewerInput | { kind: 'ready' } | { kind: 'button' };
