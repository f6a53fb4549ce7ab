import * as z from 'zod';
import { notesOnHistory } from '../../client/git';
import { messageOf } from '../../sandbox/errors';
import { describeMachine } from './describe-machine';
import { bounded } from './excerpt';
import { listChanges } from './review-tools';
import { answer, READ_ONLY, sandbox, withProgress, type Toolbox } from './tools';

const MOST_NAMED = 10;

export function addMachineTools(toolbox: Toolbox): void {
  const { server, allowance, offers, open } = toolbox;
  server.registerTool(
    'boot',
    {
      description:
        "Boot a new isolated sandbox that holds a copy of the user's folder, with its git history. It says what is installed, and what it may reach. What you change there waits for the user's review.",
    },
    (request) => withProgress(request, boot(toolbox, request.signal)),
  );

  server.registerTool(
    'sandboxes',
    {
      description:
        'List the sandboxes that you can use, those from earlier sessions too, and describe one: its system, its tools and what it may reach.',
      inputSchema: { sandbox },
      annotations: READ_ONLY,
    },
    async ({ sandbox }, { signal }) => {
      const usable = await allowance.usable();
      if (usable.length === 0) return answer('None. Call boot.');
      const rows = usable.map(({ name, state, checkpoints }, at) => {
        const labels = checkpoints.map(({ label }) => JSON.stringify(label)).join(', ');
        const isDefault = at === usable.length - 1;
        return `${name}: ${state}${isDefault ? ', the default' : ''}${labels && `, with checkpoints ${labels}`}`;
      });
      const opened = await open(sandbox);
      const description = await describeMachine(opened, signal).catch(messageOf);
      return answer(bounded(rows.join('\n')), `About ${opened.name}:\n${description}`);
    },
  );

  const checkpoint = server.registerTool(
    'checkpoint',
    {
      description:
        'Save the whole machine under a label, so that you or the user can return to it. Stop background commands first.',
      inputSchema: { sandbox, label: z.string() },
    },
    async ({ sandbox, label }, request) => {
      const { client, name } = await open(sandbox);
      await withProgress(request, client.call.checkpoint(name, label));
      return answer('Saved.');
    },
  );

  const rollback = server.registerTool(
    'rollback',
    {
      description:
        "Return the whole machine to a checkpoint. What you did there since is lost. The user's folder stays as it is.",
      inputSchema: { sandbox, label: z.string() },
      annotations: { destructiveHint: true },
    },
    async ({ sandbox, label }, request) => {
      const { client, name } = await open(sandbox);
      const { pending = [] } = (await withProgress(request, client.call.rollback(name, label))) ?? {};
      const waiting =
        'These now wait for review. A file that the user has edited since the checkpoint is among them, in its older version:';
      return answer('Rolled back.', pending.length > 0 ? `${waiting}\n${listChanges(pending)}` : '');
    },
  );
  offers.onlyWith('checkpoint', checkpoint, rollback);
}

async function boot({ allowance, open }: Toolbox, signal: AbortSignal) {
  const earlier = (await allowance.usable()).map(({ name }) => name);
  const { name, sync } = await allowance.boot(signal);
  const opened = await open(name);
  const { client } = opened;
  // The sandbox is there by now, so nothing below may hide its name.
  const git = await client
    .task({ signal }, (task) => client.call.sendHistory(name, task))
    .then(
      (sent) => notesOnHistory(name, sent).map((note) => `Tell the user: ${note}`),
      (error: unknown) => [`Git: the history was not sent. ${messageOf(error)}`],
    );
  const missing = [...(sync?.skipped ?? []), ...(sync?.failed ?? [])];
  const lines = [
    await describeMachine(opened, signal).catch(messageOf),
    ...git,
    earlier.length > 0 && `You can also still use: ${earlier.join(', ')}`,
    ...missing.slice(0, MOST_NAMED).map(({ path, reason }) => `Not copied in: ${path} (${reason})`),
    missing.length > MOST_NAMED && `Not copied in: ${missing.length - MOST_NAMED} more`,
  ];
  return answer(`Booted ${name}.`, bounded(lines.filter(Boolean).join('\n')));
}
