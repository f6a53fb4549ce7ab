// The part of vitest.config.mjs that needs no tool of Linux's.
import { defineConfig } from 'vitest/config';
import base from './vitest.config.mjs';

export default defineConfig({
  test: {
    ...base.test,
    include: [
      'test/service/main-job.test.ts',
      'test/unit/{editor,sync}/*.test.ts',
      'test/unit/agent/connect.test.ts',
      'test/unit/client/{auto-provider,config,needs}.test.ts',
      'test/unit/sandbox/{names,output-limiter,waiting}.test.ts',
      'test/unit/service/{environments,screen,state,typed-input}.test.ts',
    ],
  },
});
