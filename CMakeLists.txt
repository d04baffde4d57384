cmake_minimum_required(VERSION 3.16.3...3.28.0 FATAL_ERROR)

project(BTRSuper)

# The addresses are placeholders until the repository is published; Resources/BTRSuper.json has one too.
set(EXTENSION_HOMEPAGE "https://example.org/SlicerBTRSuper")
set(EXTENSION_CONTRIBUTORS "The BTRSuper contributors")
set(EXTENSION_DESCRIPTION "Brain tumour MRI in one click: segmentation, midline shift, VASARI and draft findings; and a blinded reader study of draft reports. For research use, and for untreated tumours in adults.")
set(EXTENSION_ICONURL "https://example.org/SlicerBTRSuper/BTRSuper/Resources/Icons/BTRSuper.png")
set(EXTENSION_SCREENSHOTURLS "https://example.org/SlicerBTRSuper/Resources/Screenshots/findings.png")
set(EXTENSION_DEPENDS "PyTorch")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(BTRSuper)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
