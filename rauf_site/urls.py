from django.urls import include, path

urlpatterns = [path("", include("rauf_site.web.urls"))]
