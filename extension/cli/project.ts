import { existsSync, statSync } from 'node:fs';
import type { BootRequest, BootResult } from '../client/api';
import { isSameName } from '../sandbox/text';
import { PROJECT_FILE, projectOptions, readProject, stricterMode } from '../client/project-file';
import { messageOf } from '../sandbox/errors';
import type { Invocation } from './invocation';

/** Flags win over the folder's file, and the file says nothing about a sandbox that exists. */
export async function withProjectFile(
  invocation: Invocation,
  asked: BootRequest,
): Promise<{ request: BootRequest; setup?: string }> {
  const { console } = invocation;
  const { sync, name } = asked;
  const project =
    sync && existsSync(sync.folder) && statSync(sync.folder).isDirectory() ? readProject(sync.folder) : {};
  if (!sync || Object.keys(project).length === 0) return { request: asked };
  const { call } = await invocation.service();
  if (name !== undefined && (await call.state()).sandboxes.some((one) => isSameName(one.name, name))) {
    return { request: asked };
  }

  const providers = await call.providers();
  let id = asked.provider ?? providers[0]?.id;
  if (asked.provider === undefined && project.provider !== undefined && project.provider !== id) {
    const wish = `${PROJECT_FILE} asks for the provider ${project.provider}.`;
    if (!console.canAsk) console.warn(`${wish} Using ${id}: pass --provider to agree.`);
    else if (await console.confirm(`${wish} Use it instead of ${id}?`)) id = project.provider;
  }
  const provider = providers.find((one) => one.id === id);
  const request = {
    ...asked,
    provider: id,
    defaults: provider && projectOptions(project, provider),
    sync: { ...sync, mode: sync.mode ?? stricterMode('two-way', project) },
  };
  return { request, setup: project.setup };
}

/** Its output goes to stderr, since stdout is for what was asked for. A failure leaves the sandbox usable. */
export async function runSetup(
  invocation: Invocation,
  { name, isolated }: BootResult,
  setup: string,
): Promise<void> {
  const { console } = invocation;
  if (!isolated)
    return console.warn(
      `The set-up command of ${PROJECT_FILE} was not run, because ${name} is not isolated.`,
    );
  console.note(`Setting up: ${setup}`);
  const command = (await invocation.service()).exec(
    { name, argv: ['sh', '-c', setup] },
    {
      signal: invocation.interrupted,
      onOutput: (data) => new Promise((resolve) => process.stderr.write(data, () => resolve())),
    },
  );
  void command.endInput();
  const { code, warnings } = await command.result.catch((error: unknown) => ({
    code: 1,
    warnings: [messageOf(error)],
  }));
  for (const warning of warnings) console.warn(warning);
  if (code !== 0) console.warn(`The set-up command exited with ${code}.`);
}
