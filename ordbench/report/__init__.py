"""Tables and conclusions as text, figures and a page. Nothing here touches a file."""
