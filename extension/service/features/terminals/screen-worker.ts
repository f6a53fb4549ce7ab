// The entry of the thread that parses one terminal's output.
import { getHeapStatistics } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import type { TerminalSize } from '../../../sandbox/process';
import { ScreenModel } from './screen-model';
import type { ScreenReply, ScreenRequest } from './screen-protocol';

/**
 * Far more than ordinary output takes, but a scrollback full of combining marks gets there. The thread checks
 * this itself, because reaching one of Node's own `resourceLimits` can abort the whole process.
 */
const MAX_HEAP_GROWTH = 128 * 1024 * 1024;

const model = new ScreenModel(workerData as TerminalSize);
let baseline = 0;

function serve(request: ScreenRequest): Partial<ScreenReply> {
  switch (request.kind) {
    case 'write':
      return { effects: model.write(request.data) };
    case 'resize':
      model.resize(request.size);
      return {};
    case 'replay':
      return { replay: model.replay() };
  }
}

parentPort?.on('message', (request: ScreenRequest) => {
  const reply: ScreenReply = { ...serve(request), isFullScreen: model.isFullScreen };
  parentPort?.postMessage(reply);
  const used = getHeapStatistics().used_heap_size;
  // A replay or a resize leaves much garbage, which must not count against the output that follows.
  baseline = request.kind === 'write' ? Math.min(baseline, used) : used;
  if (used - baseline > MAX_HEAP_GROWTH) throw new Error('it took too much memory');
});
