// An agent can see the sandbox's screen and use it. Nothing here reaches the user's own screen or clipboard.
import * as z from 'zod';
import { ActionSchema, type Picture } from '../../client/screen';
import { count, megabytes } from '../../sandbox/text';
import { answer, READ_ONLY, sandbox, type Toolbox, withProgress } from './tools';

/** Models take no larger image, and the sandbox decides how large its screen is. */
const MOST_PNG_BYTES = 3.5 * 2 ** 20;

export function addScreenTools({ server, open }: Toolbox): void {
  server.registerTool(
    'observe',
    {
      description:
        "Take a picture of the sandbox's screen. The first call starts the screen, and only commands that start " +
        'after it can open windows. So call it once, run your program with start, and call it again.',
      inputSchema: { sandbox },
      annotations: READ_ONLY,
    },
    async ({ sandbox }, request) => {
      const { client, name } = await open(sandbox);
      const observing = client.task({ signal: request.signal }, (task) => client.call.observe(name, task));
      return { content: contentOf(await withProgress(request, observing)) };
    },
  );

  server.registerTool(
    'act',
    {
      description:
        "Use the mouse, keyboard and clipboard of the sandbox's screen. The actions are done in order, and none " +
        "is done if one is wrong. Points are pixels of observe's picture. keys is one key or a chord, such as " +
        'Enter, ArrowDown or ctrl+s. clipboard only sets the text: paste it with a key.',
      inputSchema: {
        sandbox,
        actions: z.array(ActionSchema),
        observe: z.boolean().default(true).describe('Take a picture afterwards, once the screen is still.'),
      },
    },
    async ({ sandbox, actions, observe }, request) => {
      const { client, name } = await open(sandbox);
      const acting = client.task({ signal: request.signal }, (task) =>
        client.call.act(name, actions, { observe }, task),
      );
      const { completed, error = '', picture } = await withProgress(request, acting);
      const { content } = answer(`Completed ${completed} of ${count(actions.length, 'action')}.`, error);
      return { content: [...content, ...(picture ? contentOf(picture) : [])], isError: error !== '' };
    },
  );
}

function contentOf({ png, width, height }: Picture) {
  const size = `The screen is ${width}x${height}.`;
  if (png.length > MOST_PNG_BYTES)
    return answer(
      size,
      `Its picture is too large to send (${megabytes(png.length)}). Ask the user for a smaller screen.`,
    ).content;
  const image = { type: 'image' as const, mimeType: 'image/png', data: Buffer.from(png).toString('base64') };
  return [...answer(size).content, image];
}
