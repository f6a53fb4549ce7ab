import { bufferOutput, dropInput, negotiated } from '../../../support/negotiated';
import { describeFiles } from '../../../support/files-suite';

const alter = (sandbox) => (dropInput(sandbox), bufferOutput(sandbox));

describeFiles('native, one transfer at a time', () => negotiated({ without: ['concurrentSync'] }));
describeFiles('base64, with neither input nor streamed output', () => negotiated({ declared: [], alter }), {
  watch: false,
});
