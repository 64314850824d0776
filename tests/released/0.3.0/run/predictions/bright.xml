<?xml version='1.0' encoding='UTF-8'?>
<Mpeg7 xmlns:mpeg7="urn:mpeg:mpeg7:schema:2001" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns="urn:mpeg:mpeg7:schema:2001">
<DescriptionMetadata><Instrument><Tool href="urn:segassay"><Name>segassay</Name></Tool><Setting name="box_order" value="corners"/></Instrument></DescriptionMetadata>
<Description xsi:type="ContentEntityType">
<MultimediaContent xsi:type="ImageType">
<Image id="i0">
<MediaInformation><MediaProfile><MediaFormat><Content href="urn:mpeg:mpeg7:cs:ContentCS:2001:4.1"/><VisualCoding><Frame height="6" width="10"/></VisualCoding></MediaFormat></MediaProfile></MediaInformation>
<CreationInformation id="i0.mask"><Creation><Title>a</Title></Creation><RelatedMaterial><MaterialType href="urn:segassay:labelMask"/><MediaLocator><MediaUri>bright/a.png</MediaUri></MediaLocator></RelatedMaterial></CreationInformation>
<TextAnnotation type="urn:segassay:checksum"><KeywordAnnotation><Keyword>0da6939a</Keyword></KeywordAnnotation></TextAnnotation>
<SpatialDecomposition gap="false" overlap="false">
<StillRegion id="i0.r0"><CreationInformationRef idref="i0.mask"/><TextAnnotation type="urn:segassay:label"><KeywordAnnotation><Keyword>0</Keyword></KeywordAnnotation></TextAnnotation><SpatialLocator><Box mpeg7:dim="2 2">4 0 9 5</Box></SpatialLocator></StillRegion>
<StillRegion id="i0.r1"><CreationInformationRef idref="i0.mask"/><TextAnnotation type="urn:segassay:label"><KeywordAnnotation><Keyword>1</Keyword></KeywordAnnotation></TextAnnotation><SpatialLocator><Box mpeg7:dim="2 2">0 0 3 5</Box></SpatialLocator></StillRegion></SpatialDecomposition></Image></MultimediaContent>
<MultimediaContent xsi:type="ImageType">
<Image id="i1">
<MediaInformation><MediaProfile><MediaFormat><Content href="urn:mpeg:mpeg7:cs:ContentCS:2001:4.1"/><VisualCoding><Frame height="6" width="10"/></VisualCoding></MediaFormat></MediaProfile></MediaInformation>
<CreationInformation id="i1.mask"><Creation><Title>b</Title></Creation><RelatedMaterial><MaterialType href="urn:segassay:labelMask"/><MediaLocator><MediaUri>bright/b.png</MediaUri></MediaLocator></RelatedMaterial></CreationInformation>
<TextAnnotation type="urn:segassay:checksum"><KeywordAnnotation><Keyword>1b4aefdf</Keyword></KeywordAnnotation></TextAnnotation>
<SpatialDecomposition gap="false" overlap="false">
<StillRegion id="i1.r0"><CreationInformationRef idref="i1.mask"/><TextAnnotation type="urn:segassay:label"><KeywordAnnotation><Keyword>0</Keyword></KeywordAnnotation></TextAnnotation><SpatialLocator><Box mpeg7:dim="2 2">5 0 9 5</Box></SpatialLocator></StillRegion>
<StillRegion id="i1.r1"><CreationInformationRef idref="i1.mask"/><TextAnnotation type="urn:segassay:label"><KeywordAnnotation><Keyword>1</Keyword></KeywordAnnotation></TextAnnotation><SpatialLocator><Box mpeg7:dim="2 2">0 0 4 5</Box></SpatialLocator></StillRegion></SpatialDecomposition></Image></MultimediaContent>
<MultimediaContent xsi:type="ImageType">
<Image id="i2">
<MediaInformation><MediaProfile><MediaFormat><Content href="urn:mpeg:mpeg7:cs:ContentCS:2001:4.1"/><VisualCoding><Frame height="6" width="10"/></VisualCoding></MediaFormat></MediaProfile></MediaInformation>
<CreationInformation id="i2.mask"><Creation><Title>c</Title></Creation><RelatedMaterial><MaterialType href="urn:segassay:labelMask"/><MediaLocator><MediaUri>bright/c.png</MediaUri></MediaLocator></RelatedMaterial></CreationInformation>
<TextAnnotation type="urn:segassay:checksum"><KeywordAnnotation><Keyword>333d44bd</Keyword></KeywordAnnotation></TextAnnotation>
<SpatialDecomposition gap="false" overlap="false">
<StillRegion id="i2.r0"><CreationInformationRef idref="i2.mask"/><TextAnnotation type="urn:segassay:label"><KeywordAnnotation><Keyword>0</Keyword></KeywordAnnotation></TextAnnotation><SpatialLocator><Box mpeg7:dim="2 2">6 0 9 5</Box></SpatialLocator></StillRegion>
<StillRegion id="i2.r1"><CreationInformationRef idref="i2.mask"/><TextAnnotation type="urn:segassay:label"><KeywordAnnotation><Keyword>1</Keyword></KeywordAnnotation></TextAnnotation><SpatialLocator><Box mpeg7:dim="2 2">0 0 5 5</Box></SpatialLocator></StillRegion></SpatialDecomposition></Image></MultimediaContent></Description></Mpeg7>