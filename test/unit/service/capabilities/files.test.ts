import { bufferOutput, dropInput, equipped } from '../../../support/equipped';
import { describeFiles } from '../../../support/files-suite';

const alter = (sandbox) => (dropInput(sandbox), bufferOutput(sandbox));

describeFiles('native, one transfer at a time', () => equipped({ without: ['concurrentSync'] }));
describeFiles('base64, with neither input nor streamed output', () => equipped({ declared: [], alter }), {
  watch: false,
});
