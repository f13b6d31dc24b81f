// A form is carried out once for each value of its `once` field. One that Back brings into view is a new request.
addEventListener("pageshow", () => {
  for (const field of document.getElementsByName("once")) field.value = crypto.getRandomValues(new Uint32Array(3)).join();
});

// A login link carries its token in the fragment, which no server sees. Take it out of the address bar, then log in.
function logInFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token && document.getElementById("login")) {
    history.replaceState(null, "", location.pathname + location.search);
    document.getElementById("token").value = token;
    document.getElementById("login").submit();
  }
}

addEventListener("hashchange", logInFromLink);
logInFromLink();
