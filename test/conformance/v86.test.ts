import { createV86Provider } from '../../extension/providers/v86/provider';
import { THOROUGH } from '../support/thorough';
import { V86_CAPABILITIES } from '../support/v86';
import { Pages } from '../support/v86-pages';
import { warmProviderFolder } from '../support/warm-home';
import { describeConformance } from './suite';

describeConformance('v86 in the background', {
  capabilities: V86_CAPABILITIES,
  isolated: true,
  watched: true,
  screen: THOROUGH && 'installed',
  setup(context) {
    warmProviderFolder(context.folder);
    return { provider: createV86Provider(context) };
  },
});

// The guest and its agent are the same in both hosts. test/v86/hosts.test.ts always checks what differs.
if (THOROUGH) {
  describeConformance('v86 in a webview', {
    capabilities: V86_CAPABILITIES,
    isolated: true,
    sameFiles: true,
    setup(context) {
      warmProviderFolder(context.folder);
      const pages = new Pages();
      return {
        provider: createV86Provider({ ...context, openPage: pages.open }),
        options: { host: 'webview' },
        dispose: () => pages.dispose(),
      };
    },
  });
}
