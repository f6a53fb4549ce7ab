import { homedir } from 'node:os';
import { findProgram, searchFolders } from '../../host/programs';
import type { Checkup } from '../../sandbox/provider';
import { toolsAmong } from '../../sandbox/tools';
import { visibility } from './isolation/mounts';
import { TURNED_OFF } from './isolation/obstacles';
import type { Isolation } from './isolation/probe';
import { findToolchains } from './toolchains';

const AS_ROOT =
  'Sandpiper runs as root, so the kernel takes a local sandbox for the owner of system files. An ordinary user is safer.';

export function checkUp(isolation: Isolation, searchPath: string | undefined): Checkup {
  if ('obstacle' in isolation) {
    const tools = toolsAmong((name) => findProgram(name, searchPath) !== undefined);
    const summary = `It would not be isolated: ${isolation.obstacle}.`;
    return isolation === TURNED_OFF ? { tools } : { tools, problem: { summary, remedy: isolation.remedy } };
  }
  const isVisible = visibility(findToolchains(searchPath, homedir()).paths, homedir());
  const folders = searchFolders(searchPath);
  const tools = toolsAmong((name) =>
    folders.flatMap((folder) => findProgram(name, folder) ?? []).some(isVisible),
  );
  return process.getuid?.() === 0 ? { tools, notes: [AS_ROOT] } : { tools };
}
