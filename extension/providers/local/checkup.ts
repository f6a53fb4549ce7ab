import { homedir } from 'node:os';
import { findProgram, searchFolders } from '../../host/programs';
import type { Checkup } from '../../sandbox/provider';
import { toolsAmong } from '../../sandbox/tools';
import type { Isolation } from './isolation/isolator';
import { TURNED_OFF } from './isolation/obstacles';
import { findToolchains } from './toolchains';

const AS_ROOT =
  'Sandpiper runs as root, so the kernel takes a local sandbox for the owner of system files. An ordinary user is safer.';

export function checkUp(isolation: Isolation, searchPath: string | undefined): Checkup {
  if ('obstacle' in isolation) {
    const tools = toolsAmong((name) => findProgram(name, searchPath) !== undefined);
    const summary = `It would not be isolated: ${isolation.obstacle}.`;
    return isolation === TURNED_OFF ? { tools } : { tools, problem: { summary, remedy: isolation.remedy } };
  }
  const isVisible = isolation.visibility(findToolchains(searchPath, homedir()).paths);
  const folders = searchFolders(searchPath);
  const tools = toolsAmong((name) =>
    folders.flatMap((folder) => findProgram(name, folder) ?? []).some(isVisible),
  );
  return { tools, notes: [...isolation.notes, ...(process.getuid?.() === 0 ? [AS_ROOT] : [])] };
}
