// A login link carries its token in the fragment, which no server sees. Take it out of the address bar, then log in.
function logInFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    history.replaceState(null, "", location.pathname + location.search);
    document.getElementById("token").value = token;
    document.getElementById("login").submit();
  }
}

addEventListener("hashchange", logInFromLink);
logInFromLink();
