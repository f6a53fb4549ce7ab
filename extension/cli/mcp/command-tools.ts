import * as z from 'zod';
import { SandpiperError } from '../../sandbox/errors';
import { BackgroundCommand } from './background-command';
import { notesOn, outputOf } from './shell';
import { answer, READ_ONLY, sandbox, withProgress, type Opened, type Request, type Toolbox } from './tools';

const MOST_RUNNING = 16;
const TIMED_OUT =
  'exec waits for all that holds its output, also after a &. Use start for that, or a longer timeoutSeconds.';

const id = z.int().describe('As start gave it.');
const waitFor = z.string().min(1).optional().describe('Return as soon as it has printed this text.');
const waitSeconds = z
  .number()
  .nonnegative()
  .max(3600)
  .optional()
  .describe('Wait this long for it to end. By default 1, or 30 with waitFor.');

export function addCommandTools(toolbox: Toolbox): void {
  const { server, offers, open } = toolbox;
  server.registerTool(
    'exec',
    {
      description:
        'Run a command line in the workspace, in bash if there is one, with no input. Long output is cut in the middle. For a program that does not end by itself, use start.',
      inputSchema: {
        sandbox,
        command: z.string(),
        timeoutSeconds: z.number().positive().max(3600).default(120),
      },
    },
    async ({ sandbox, command, timeoutSeconds }, request) => {
      const line = { command, timeoutSeconds, signal: request.signal };
      const result = await withProgress(request, outputOf(await open(sandbox), line));
      const { code, stdout, stderr } = result;
      return answer(
        `exit code: ${code}\nstdout:\n${stdout}\nstderr:\n${stderr}`,
        notesOn(result),
        result.stopped === 'timeout' ? TIMED_OUT : '',
      );
    },
  );

  addBackgroundTools(toolbox);

  const ports = server.registerTool(
    'ports',
    {
      description:
        "List the TCP ports that the sandbox's programs listen on. Reach them with exec, at localhost. Only the user can forward one to their computer.",
      inputSchema: { sandbox },
      annotations: READ_ONLY,
    },
    async ({ sandbox }) => answer((await portsOf(await open(sandbox))).join('\n') || 'None.'),
  );
  offers.onlyWith('ports', ports);
}

function addBackgroundTools({ server, open }: Toolbox): void {
  const commands: BackgroundCommand[] = [];
  const running = () => commands.filter(({ isRunning }) => isRunning);
  const listing = () => running().map((one) => `${commands.indexOf(one) + 1} (${one.command.slice(0, 60)})`);

  function find(id: number): BackgroundCommand {
    const command = commands[id - 1];
    if (command) return command;
    const known = listing().join(', ') || 'none';
    throw new SandpiperError('not-found', `There is no background command ${id}. Running: ${known}.`);
  }

  async function describe(command: BackgroundCommand) {
    const { sandbox, isRunning } = command;
    const canList = isRunning && sandbox.info.capabilities.ports.available;
    const ports = canList ? await portsOf(sandbox).catch(() => []) : [];
    const lines = [
      `id: ${commands.indexOf(command) + 1}`,
      command.status,
      ...(ports.length > 0 ? [`ports of ${sandbox.name}: ${ports.join(', ')}`] : []),
      `output:\n${command.takeOutput()}`,
    ];
    return answer(lines.join('\n'), command.notes);
  }

  async function follow(command: BackgroundCommand, wish: Wait, request: Request) {
    const seconds = wish.waitSeconds ?? (wish.waitFor === undefined ? 1 : 30);
    await withProgress(request, command.wait(seconds, wish.waitFor, request.signal));
    return describe(command);
  }

  server.registerTool(
    'start',
    {
      description:
        'Start a command line in the background, such as a server or a long build. Returns its id, its first output and the ports that are open. It ends when this server does.',
      inputSchema: { sandbox, command: z.string(), waitFor, waitSeconds },
    },
    async ({ sandbox, command, ...wish }, request) => {
      const opened = await open(sandbox);
      if (running().length >= MOST_RUNNING) {
        const message = `${MOST_RUNNING} commands are running, which is the most. Stop one: ${listing().join(', ')}.`;
        throw new SandpiperError('refused', message);
      }
      const started = new BackgroundCommand(opened, command);
      commands.push(started);
      return follow(started, wish, request);
    },
  );

  server.registerTool(
    'output',
    {
      description:
        'Get what a background command has printed since you last asked, and whether it has ended.',
      inputSchema: { id, waitFor, waitSeconds },
      annotations: READ_ONLY,
    },
    ({ id, ...wish }, request) => follow(find(id), wish, request),
  );

  server.registerTool(
    'stop',
    { description: 'End a background command, and all that it started.', inputSchema: { id } },
    async ({ id }) => {
      await find(id).stop();
      return describe(find(id));
    },
  );
}

interface Wait {
  waitFor?: string;
  waitSeconds?: number;
}

async function portsOf({ client, name }: Opened): Promise<string[]> {
  return (await client.call.ports(name))
    .filter(({ listening }) => listening)
    .map(({ port, url }) => (url ? `${port} (forwarded to ${url})` : `${port}`));
}
