import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { App } from './app.js';
import { queryClient } from './data/queries.js';
import { watchSession } from './data/session.js';
import { watchTheme } from './parts/theme.js';

watchSession();
watchTheme();
const root = document.getElementById('root');
if (root) {
  createRoot(root).render(
    <QueryClientProvider client={queryClient}>
      <App />
    </QueryClientProvider>,
  );
}
