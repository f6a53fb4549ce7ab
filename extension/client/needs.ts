// Which tools a folder needs, judged by the names of its files alone: nothing in an untrusted folder is parsed.
import { opendir } from 'node:fs/promises';
import path from 'node:path';
import type { Tool } from '../sandbox/tools';

export interface Need {
  tool: Tool;
  /** The file that shows it, relative to the folder. */
  file: string;
  /** The others can be installed with an essential one, or done without. */
  essential: boolean;
}

interface Sign {
  name: RegExp;
  essential?: Tool[];
  useful?: Tool[];
}

const SIGNS: Sign[] = [
  { name: /^package\.json$/, essential: ['node', 'npm'] },
  { name: /^yarn\.lock$/, useful: ['yarn'] },
  { name: /^pnpm-lock\.yaml$/, useful: ['pnpm'] },
  { name: /^bun\.lockb?$/, useful: ['bun'] },
  { name: /^deno\.(jsonc?|lock)$/, essential: ['deno'] },
  { name: /^(pyproject\.toml|setup\.py|requirements.*\.txt|pipfile)$/, essential: ['python', 'pip'] },
  { name: /^uv\.lock$/, useful: ['uv'] },
  { name: /^poetry\.lock$/, useful: ['poetry'] },
  { name: /^go\.(mod|work)$/, essential: ['go'] },
  { name: /^cargo\.toml$/, essential: ['cargo', 'cc'] },
  { name: /^pom\.xml$/, essential: ['java'], useful: ['maven'] },
  { name: /^build\.gradle(\.kts)?$/, essential: ['java'] },
  { name: /^gemfile$/, essential: ['ruby'] },
  { name: /^composer\.json$/, essential: ['php'] },
  { name: /\.(csproj|fsproj)$/, essential: ['dotnet'] },
  { name: /^(gnu)?makefile$/, essential: ['make'] },
  { name: /^cmakelists\.txt$/, essential: ['cc', 'make'], useful: ['cmake'] },
  { name: /^(configure\.ac|meson\.build|binding\.gyp)$|\.(c|cc|cpp)$/, essential: ['cc'] },
];

const MOST_ENTRIES = 5000;
const MOST_SUBFOLDERS = 50;

/** Looks at the top of the folder. If that shows nothing, looks one level down, as at `client/` and `server/`. */
export async function needsOf(folder: string | undefined): Promise<Need[]> {
  if (folder === undefined) return [];
  const top = await list(folder, '');
  const needs = needsAmong(top.files);
  if (needs.length > 0) return needs;
  const below = await Promise.all(top.folders.slice(0, MOST_SUBFOLDERS).map((name) => list(folder, name)));
  return needsAmong(below.flatMap(({ files }) => files));
}

function needsAmong(files: string[]): Need[] {
  const needs = new Map<Tool, Need>();
  for (const { name, essential = [], useful = [] } of SIGNS) {
    const file = files.find((candidate) => name.test(path.posix.basename(candidate).toLowerCase()));
    if (file === undefined) continue;
    for (const tool of [...essential, ...useful]) {
      if (!needs.has(tool)) needs.set(tool, { tool, file, essential: essential.includes(tool) });
    }
  }
  return [...needs.values()];
}

async function list(root: string, folder: string): Promise<{ files: string[]; folders: string[] }> {
  const [files, folders]: [string[], string[]] = [[], []];
  // A folder that cannot be read is reported by the boot, which has to read it too.
  const entries = await opendir(path.join(root, folder)).catch(() => []);
  for await (const entry of entries) {
    const name = path.posix.join(folder, entry.name);
    if (!entry.isDirectory()) files.push(name);
    else if (!/^(\.|node_modules$)/.test(entry.name)) folders.push(name);
    if (files.length + folders.length >= MOST_ENTRIES) break;
  }
  return { files: files.sort(), folders: folders.sort() };
}
