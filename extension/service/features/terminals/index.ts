import * as z from 'zod';
import type { TerminalEvent } from '../../../client/model';
import { SandpiperError } from '../../../sandbox/errors';
import { checkRequest } from '../../../sandbox/launch';
import { SIGNAL_NAMES } from '../../../sandbox/process';
import { call, text, texts } from '../../contract/calls';
import type { Feature, ServiceContext } from '../../contract/feature';
import { TerminalSizeSchema } from '../../contract/record';
import { inputOf, stream } from '../../contract/streams';
import type { RunListener } from '../commands';
import type { FlushFeature } from '../flush';
import type { PagesFeature } from '../pages';
import type { SyncFeature } from '../sync';
import { Terminals } from './terminals';

/** A size that makes no sense is as good as none, and no reason to refuse a terminal. */
const size = TerminalSizeSchema.optional().catch(undefined);

interface Uses {
  sync: Pick<SyncFeature, 'poke'>;
  pages: Pick<PagesFeature, 'awaitsWindow'>;
  flush: FlushFeature;
}

export function terminalsFeature(
  service: Pick<ServiceContext, 'bundles' | 'redact' | 'perSandbox'>,
  { sync, pages, flush }: Uses,
) {
  const runListeners: RunListener[] = [];
  const parts = service.perSandbox(
    (sandbox) =>
      new Terminals(sandbox, {
        bundles: service.bundles,
        redact: service.redact,
        onPrompt() {
          sync.poke(sandbox);
          void flush.afterCommand(sandbox);
        },
        onDidRun: (program, code) => runListeners.forEach((listener) => listener(sandbox, program, code)),
        resumesSoon: () => pages.awaitsWindow(sandbox),
      }),
  );
  const find = (id: string) => parts.all.flatMap(({ all }) => all).find(({ info }) => info.id === id);

  function existing(id: string) {
    const terminal = find(id);
    if (!terminal) throw new SandpiperError('not-found', 'That terminal has ended.');
    return terminal;
  }

  const feature = {
    calls: {
      /** Returns at once, even while the sandbox boots. The shell starts when a client first attaches. */
      createTerminal: call([text, text.optional()], ([name, owner]) => parts.named(name).create(owner).info),
      /** The same, for a program that runs instead of a shell. It is never started a second time. */
      createProgramTerminal: call(
        [text, z.object({ argv: texts, owner: text.optional() })],
        ([name, { argv, owner }]) => {
          checkRequest({ argv });
          return parts.named(name).create(owner, argv).info;
        },
      ),
      /** Ends its processes. Throws, naming survivors, if some remain; it can then be tried again. */
      closeTerminal: call([text], async ([id]) => void (await find(id)?.close())),
      signalTerminal: call([text, z.enum(SIGNAL_NAMES)], ([id, signal]) => existing(id).signal(signal)),
    },
    streams: {
      terminal: stream({ id: text, size }, async (request, channel) => {
        const terminal = existing(request.id);
        const viewer = (event: TerminalEvent) => channel.send(event);
        terminal.attach(viewer, request.size);
        try {
          for await (const input of inputOf(channel)) {
            if (input.kind === 'data') await terminal.write(input.data);
            if (input.kind === 'resize') terminal.resize(input.size);
            if (input.kind === 'restart') terminal.restart();
          }
        } finally {
          terminal.detach(viewer);
        }
      }),
    },
  } satisfies Feature;
  return {
    ...feature,
    /** Hears of each program that has ended which ran instead of a shell. */
    onDidRun: (listener: RunListener) => void runListeners.push(listener),
  };
}

export type TerminalsFeature = ReturnType<typeof terminalsFeature>;
