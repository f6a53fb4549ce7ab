import { createV86Provider } from '../../extension/providers/v86/provider';
import { V86_CAPABILITIES } from '../support/v86';
import { Pages } from '../support/v86-pages';
import { describeConformance } from './suite';

describeConformance('v86 in a webview', {
  capabilities: V86_CAPABILITIES,
  isolated: true,
  sameFiles: true,
  setup(context) {
    const pages = new Pages();
    return {
      provider: createV86Provider({ ...context, openPage: pages.open }),
      options: { host: 'webview' },
      dispose: () => pages.dispose(),
    };
  },
});
