import pLimit from 'p-limit';
import * as z from 'zod';
import { SandpiperError, type FileError } from '../../sandbox/errors';
import { ancestorsOf } from '../../sandbox/paths';
import { count } from '../../sandbox/text';
import { bounded, bytesFrom, firstThatFit, linesFrom, MOST_BYTES } from './excerpt';
import { replaceIn } from './replace';
import {
  answer,
  givenPath as path,
  pathIn,
  READ_ONLY,
  sandbox,
  withProgress,
  type Opened,
  type Toolbox,
} from './tools';

const LARGEST_READ_BYTES = 16 * 2 ** 20;

export function addFileTools({ server, offers, open }: Toolbox): void {
  // Clients make calls in parallel, and one edit of a file must not undo another.
  const inTurn = pLimit(1);

  server.registerTool(
    'read',
    {
      description: `Read up to ${MOST_BYTES} bytes of a text file. With line or lines, each line comes after its number and a tab.`,
      inputSchema: {
        sandbox,
        path,
        offset: z.int().nonnegative().default(0).describe('In bytes.'),
        line: z.int().positive().optional().describe('The first line to read, counted from 1.'),
        lines: z.int().positive().optional().describe('How many lines to read.'),
      },
      annotations: READ_ONLY,
    },
    async ({ sandbox, path, offset, line, lines }) => {
      const byLines = (line ?? lines) !== undefined;
      if (byLines && offset > 0)
        throw new SandpiperError('usage', 'offset counts bytes. Give either that, or line and lines.');
      const bytes = await readWhole(await open(sandbox), path, 'Read a part of it');
      return answer(byLines ? linesFrom(bytes, line ?? 1, lines ?? Infinity) : bytesFrom(bytes, offset));
    },
  );

  server.registerTool(
    'write',
    {
      description: 'Create or replace a text file, and its folders.',
      inputSchema: { sandbox, path, content: z.string() },
    },
    ({ sandbox, path, content }) =>
      inTurn(async () => {
        const opened = await open(sandbox);
        const { client, name } = opened;
        const file = pathIn(opened, path);
        for (const folder of ancestorsOf(file).reverse()) {
          await client.call
            .makeFolder(name, folder)
            .catch((error: FileError) => error.problem === 'exists' || Promise.reject(error));
        }
        await client.writeFile(name, file, Buffer.from(content), { create: true, overwrite: true });
        return answer('Written.');
      }),
  );

  server.registerTool(
    'edit',
    {
      description:
        'Replace a piece of text in a file. It must match exactly, and only once unless all is set.',
      inputSchema: {
        sandbox,
        path,
        oldText: z.string().min(1),
        newText: z.string(),
        all: z.boolean().default(false).describe('Replace it wherever it is.'),
      },
    },
    ({ sandbox, path, ...replacement }) =>
      inTurn(async () => {
        const opened = await open(sandbox);
        const { content, times, line } = replaceIn(
          await readWhole(opened, path, 'Edit it'),
          path,
          replacement,
        );
        const options = { create: false, overwrite: true };
        await opened.client.writeFile(opened.name, pathIn(opened, path), content, options);
        return answer(`Replaced ${times === 1 ? 'it' : `${times} of them, the first`} at line ${line}.`);
      }),
  );

  server.registerTool(
    'list',
    {
      description: "List a folder of the workspace. A folder's name ends in a slash.",
      inputSchema: { sandbox, path: path.default('.') },
      annotations: READ_ONLY,
    },
    async ({ sandbox, path }) => {
      const opened = await open(sandbox);
      const entries = await opened.client.call.readFolder(opened.name, pathIn(opened, path));
      const names = entries.map(({ name, kind }) => (kind === 'folder' ? `${name}/` : name));
      return answer(bounded(names.sort().join('\n')) || 'Empty.');
    },
  );

  const search = server.registerTool(
    'search',
    {
      description:
        'Find text in the workspace, as PATH:LINE: TEXT, or without text the files themselves. It passes over binary files, and over .git, node_modules and .venv unless path names them.',
      inputSchema: {
        sandbox,
        text: z.string().optional(),
        regex: z.boolean().default(false).describe('The text is a POSIX extended regular expression.'),
        matchCase: z.boolean().default(false),
        path: path.default('.'),
        names: z
          .string()
          .regex(/^[^/]+$/, 'Give a pattern with no slash, and the folder as path.')
          .optional()
          .describe("A pattern for the files' own names, such as *.ts."),
      },
      annotations: READ_ONLY,
    },
    async ({ sandbox, path, names, text, ...wish }, request) => {
      const opened = await open(sandbox);
      const { client, name } = opened;
      const scope = { path: pathIn(opened, path), names };
      const finding = client.task({ signal: request.signal }, async (task) => {
        if (text === undefined) return client.call.findFilesIn(name, scope, task);
        const found = await client.call.findText(name, { text, ...wish, ...scope }, task);
        return { ...found, items: found.items.map((match) => `${match.path}:${match.line}: ${match.text}`) };
      });
      const { items, truncated } = await withProgress(request, finding);
      const shown = firstThatFit(items);
      if (truncated || shown.length < items.length)
        shown.push(`[Only the first ${count(shown.length, 'line')}: narrow the search with path or names]`);
      return answer(shown.join('\n') || 'None.');
    },
  );
  offers.onlyWith('search', search);
}

async function readWhole(opened: Opened, given: string, remedy: string): Promise<Buffer> {
  const { client, name } = opened;
  const file = pathIn(opened, given);
  const entry = await client.call.stat(name, file);
  if (entry.kind === 'file' && entry.size > LARGEST_READ_BYTES)
    throw new SandpiperError('refused', `${given} is over 16 MB. ${remedy} with exec.`);
  return Buffer.from(await client.readFile(name, file));
}
