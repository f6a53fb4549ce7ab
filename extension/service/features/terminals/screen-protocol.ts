// What a screen and its thread say to each other. Each request gets one reply, in order.
import type { TerminalSize } from '../../../sandbox/process';
import type { Effects } from './screen-model';

export type ScreenRequest =
  { kind: 'write'; data: Uint8Array } | { kind: 'resize'; size: TerminalSize } | { kind: 'replay' };

export interface ScreenReply {
  isFullScreen: boolean;
  effects?: Effects;
  replay?: Uint8Array;
}
