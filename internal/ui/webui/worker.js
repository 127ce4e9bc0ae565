// Browsers on phones show notifications only through a service worker. This one handles no request and keeps nothing.
self.onnotificationclick = (event) => {
  event.notification.close();
  const session = event.notification.tag;
  event.waitUntil(self.clients.matchAll({ type: "window", includeUncontrolled: true }).then(([page]) => {
    if (!page) return self.clients.openWindow("./#" + session);
    page.postMessage(session);
    return page.focus();
  }));
};
