import { randomUUID } from 'node:crypto';
import { isWorkspacePath, TEMPORARY_PREFIX } from '../sandbox/paths';

const LONE_SURROGATE = /\p{Cs}/u;
// eslint-disable-next-line no-control-regex
const FORBIDDEN_ON_WINDOWS = /[<>:"|?*\\\x00-\x1f]|[. ](\/|$)/;
const WINDOWS_DEVICE = /(^|\/)(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[1-9¹²³]) *(\.|\/|$)/i;

/** Whether the path stays in the workspace, and would be stored under exactly this name. */
export function canHold(path: string, platform: 'windows' | 'posix'): boolean {
  if (!isWorkspacePath(path) || LONE_SURROGATE.test(path)) return false;
  return platform === 'posix' || !(FORBIDDEN_ON_WINDOWS.test(path) || WINDOWS_DEVICE.test(path));
}

export function temporaryName(): string {
  return TEMPORARY_PREFIX + randomUUID();
}
