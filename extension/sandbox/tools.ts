/** The tools that decide which provider suits a folder, with the programs that count as each. */
export const TOOL_PROGRAMS = {
  node: ['node'],
  npm: ['npm'],
  yarn: ['yarn'],
  pnpm: ['pnpm'],
  bun: ['bun'],
  deno: ['deno'],
  python: ['python3', 'python'],
  pip: ['pip3', 'pip'],
  uv: ['uv'],
  poetry: ['poetry'],
  cc: ['cc', 'gcc', 'clang'],
  make: ['make'],
  cmake: ['cmake'],
  go: ['go'],
  cargo: ['cargo'],
  java: ['javac'],
  maven: ['mvn'],
  ruby: ['ruby'],
  php: ['php'],
  dotnet: ['dotnet'],
  git: ['git'],
} as const;

export type Tool = keyof typeof TOOL_PROGRAMS;

export const TOOLS = Object.keys(TOOL_PROGRAMS) as Tool[];

export function toolsAmong(hasProgram: (name: string) => boolean): Tool[] {
  return TOOLS.filter((tool) => TOOL_PROGRAMS[tool].some(hasProgram));
}
